/* Adds records to a database, and finds those of a key and of its relatives. */
#include "base/median.h"
#include "records/connection.h"
#include "records/family.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <time.h>

#define RECORD_COLUMNS "trace, outcome, samples, message, winner, created"
/* Relatives that are looked at on each side of a kernel's size, and hints taken from one key. */
enum { RELATIVES = 32, HINTS_PER_KEY = 4 };

const char *records_machine(arena *a, const target *t, const char *model) {
  return arena_format(
      a, "%s; features %#" PRIx64 "; vectors %d; caches %" PRId64 " %" PRId64 " %" PRId64 "; %s",
      t->name, t->features, t->vector_bytes, t->cache_bytes[0], t->cache_bytes[1],
      t->cache_bytes[2], model);
}

/* ---- Rows. An id of 0 means that there is none. ---- */

static reader column_reader(arena *a, database *db, sqlite3_stmt *row, int column) {
  const void *bytes = sqlite3_column_blob(row, column);
  return (reader){a, arena_format(a, "database %s", db->path), bytes,
                  (size_t)sqlite3_column_bytes(row, column)};
}

static const program *column_program(arena *a, database *db, sqlite3_stmt *row, int column) {
  reader r = column_reader(a, db, row, column);
  return program_read(&r);
}

static bool is_sound(const stored_record *r) {
  const ts_measurement *m = &r->measurement;
  bool measured = m->outcome == TS_MEASURED;
  for (uint32_t i = 0; measured && i < m->sample_count; i++)
    if (!(m->samples[i] > 0 && isfinite(m->samples[i])))
      return false;
  return (measured ? m->sample_count > 0
                   : !r->winner && m->outcome > 0 && m->outcome <= TS_CANCELLED);
}

static stored_record read_record(arena *a, database *db, sqlite3_stmt *row) {
  reader samples = column_reader(a, db, row, 2);
  uint32_t count = (uint32_t)(samples.size / sizeof(double));
  stored_record r = {sql_text(a, row, 0),
                     {TS_MEASUREMENT_SIZE, sqlite3_column_int(row, 1),
                      COPY_ARRAY(a, double, samples.data, count), sql_text(a, row, 3), count},
                     sqlite3_column_int(row, 4),
                     sqlite3_column_int64(row, 5)};
  if (!r.trace || !is_sound(&r))
    arena_fail(a, TS_ERROR_FORMAT, "%s: a record is damaged; move the database away to start anew",
               db->path);
  return r;
}

/* Runs a statement that gives at most one row, of an id. */
static int64_t id_from(arena *a, database *db, sqlite3_stmt *statement) {
  int64_t id = 0;
  while (sql_step(a, db, statement))
    id = sqlite3_column_int64(statement, 0);
  return id;
}

static int64_t find_kernel(arena *a, database *db, const program *p) {
  sqlite3_stmt *rows = sql_prepare(a, db, "SELECT id, program FROM kernels WHERE hash = ?", "i",
                                   (int64_t)program_hash(p));
  int64_t id = 0;
  while (sql_step(a, db, rows))
    if (program_same_structure(p, column_program(a, db, rows, 1)))
      id = sqlite3_column_int64(rows, 0);
  return id;
}

static int64_t key_id_from(arena *a, database *db, const char *sql, int64_t kernel,
                           const record_key *k) {
  return id_from(a, db,
                 sql_prepare(a, db, sql, "ittiii", kernel, k->machine, k->compiler,
                             (int64_t)k->threads, (int64_t)k->cold_weights,
                             (int64_t)k->custom_measurer));
}

static int64_t find_key(arena *a, database *db, int64_t kernel, const record_key *key) {
  return key_id_from(a, db,
                     "SELECT id FROM keys WHERE (kernel, machine, compiler, threads, cold_weights,"
                     " custom_measurer) = (?, ?, ?, ?, ?, ?)",
                     kernel, key);
}

/* ---- Adding ---- */

static int64_t add_kernel(arena *a, database *db, const record_key *key) {
  const program *p = key->program;
  writer w = {.arena = a};
  program_write(&w, p, false);
  return id_from(a, db,
                 sql_prepare(a, db, "INSERT INTO kernels VALUES (NULL, ?, ?, ?, ?, ?) RETURNING id",
                             "iidtb", (int64_t)program_hash(p), (int64_t)family_hash(p),
                             family_size(p), key->kernel_name ? key->kernel_name : "", w.data,
                             w.size));
}

static int64_t find_or_add_key(arena *a, database *db, const record_key *key) {
  int64_t kernel = find_kernel(a, db, key->program);
  if (!kernel)
    kernel = add_kernel(a, db, key);
  const char *insert = "INSERT INTO keys VALUES (NULL, ?, ?, ?, ?, ?, ?) RETURNING id";
  int64_t id = find_key(a, db, kernel, key);
  return id ? id : key_id_from(a, db, insert, kernel, key);
}

static int64_t microseconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void add_record(arena *a, database *db, int64_t key, const stored_record *r) {
  if (!is_sound(r))
    arena_fail(a, TS_ERROR_INVALID, "%s: a record's samples do not suit its outcome", db->path);
  const ts_measurement *m = &r->measurement;
  double *samples = COPY_ARRAY(a, double, m->samples, m->sample_count);
  /* SQLite stores a NaN as NULL. */
  double seconds = m->outcome == TS_MEASURED ? median(samples, (int)m->sample_count) : NAN;
  sql_step(a, db,
           sql_prepare(
               a, db,
               "INSERT INTO records SELECT NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8 WHERE NOT EXISTS"
               " (SELECT 1 FROM records INDEXED BY records_by_age WHERE (key, " RECORD_COLUMNS ")"
               " IS (?1, ?2, ?3, ?4, ?5, ?6, ?7))",
               "itibtiid", key, r->trace, (int64_t)m->outcome, (const char *)m->samples,
               m->sample_count * sizeof(double), m->message, (int64_t)r->winner,
               r->created ? r->created : microseconds_now(), seconds));
}

typedef struct batch {
  database *db;
  const record_key *key;
  record_list records;
} batch;

static void add_batch(arena *a, void *data) {
  const batch *b = data;
  int64_t key = find_or_add_key(a, b->db, b->key);
  arena *scratch = arena_child(a);
  for (int i = 0; i < b->records.count; i++) {
    add_record(scratch, b->db, key, &b->records.items[i]);
    arena_release(scratch);
  }
}

void records_add(arena *a, database *db, const record_key *key, const stored_record *records,
                 int count) {
  if (count)
    records_transaction(a, db, add_batch, &(batch){db, key, {records, count}});
}

/* ---- Finding ---- */

record_list records_find(arena *a, database *db, const record_key *key) {
  int64_t id = find_key(a, db, find_kernel(a, db, key->program), key);
  sqlite3_stmt *rows = sql_prepare(a, db,
                                   "SELECT " RECORD_COLUMNS " FROM records WHERE key = ?1 ORDER BY"
                                   " seconds IS NULL, NOT winner AND created <= (SELECT"
                                   " max(created) FROM records WHERE key = ?1 AND winner),"
                                   " seconds, winner DESC, id",
                                   "i", id);
  stored_record *items = NULL;
  int count = 0;
  while (sql_step(a, db, rows))
    PUSH(a, items, count, read_record(a, db, rows));
  return (record_list){items, count};
}

typedef struct hints {
  database *db;
  const record_key *key;
  int64_t own_key;
  stored_record *items;
  int count, limit;
} hints;

static void add_hint(arena *a, hints *h, stored_record r) {
  bool wanted = h->count < h->limit;
  for (int i = 0; wanted && i < h->count; i++)
    wanted = strcmp(h->items[i].trace, r.trace) != 0;
  if (wanted)
    PUSH(a, h->items, h->count, r);
}

/* Times under different keys do not compare, so the keys that are most like ours go first. */
static void add_hints_of(arena *a, hints *h, int64_t kernel) {
  sqlite3_stmt *keys = sql_prepare(a, h->db,
                                   "SELECT id FROM keys WHERE kernel = ? AND id != ?"
                                   " ORDER BY machine != ?, abs(threads - ?), id DESC LIMIT ?",
                                   "iitii", kernel, h->own_key, h->key->machine,
                                   (int64_t)h->key->threads, (int64_t)h->limit);
  while (sql_step(a, h->db, keys)) {
    sqlite3_stmt *rows =
        sql_prepare(a, h->db,
                    "SELECT " RECORD_COLUMNS " FROM records WHERE key = ? AND seconds > 0"
                    " ORDER BY seconds LIMIT ?",
                    "ii", (int64_t)sqlite3_column_int64(keys, 0), (int64_t)HINTS_PER_KEY);
    while (sql_step(a, h->db, rows))
      add_hint(a, h, read_record(a, h->db, rows));
  }
}

typedef struct relative {
  double distance; /* first, for compare_doubles */
  int64_t kernel;
} relative;

static void add_hints_of_relatives(arena *a, hints *h, int64_t kernel) {
  const program *p = h->key->program;
  sqlite3_stmt *rows =
      sql_prepare(a, h->db,
                  "SELECT * FROM (SELECT id, program FROM kernels WHERE family = ?1 AND size >= ?2"
                  " AND id != ?3 ORDER BY size LIMIT ?4) UNION ALL"
                  " SELECT * FROM (SELECT id, program FROM kernels WHERE family = ?1 AND size < ?2"
                  " AND id != ?3 ORDER BY size DESC LIMIT ?4)",
                  "idii", (int64_t)family_hash(p), family_size(p), kernel, (int64_t)RELATIVES);
  relative relatives[2 * RELATIVES];
  size_t count = 0;
  while (sql_step(a, h->db, rows))
    relatives[count++] = (relative){family_distance(p, column_program(a, h->db, rows, 1)),
                                    sqlite3_column_int64(rows, 0)};
  qsort(relatives, count, sizeof *relatives, compare_doubles);
  for (size_t i = 0; i < count && h->count < h->limit && isfinite(relatives[i].distance); i++)
    add_hints_of(a, h, relatives[i].kernel);
}

record_list records_hints(arena *a, database *db, const record_key *key, int limit) {
  int64_t kernel = find_kernel(a, db, key->program);
  hints h = {db, key, find_key(a, db, kernel, key), .limit = limit};
  add_hints_of(a, &h, kernel);
  add_hints_of_relatives(a, &h, kernel);
  return (record_list){h.items, h.count};
}

/* ---- The whole database ---- */

void records_visit(arena *a, database *db, key_visitor visit, void *data) {
  sqlite3_stmt *rows =
      sql_prepare(a, db,
                  "SELECT program, machine, compiler, threads, cold_weights, custom_measurer, name"
                  " FROM keys JOIN kernels ON kernels.id = kernel ORDER BY keys.id",
                  "");
  arena *scratch = arena_child(a);
  while (sql_step(a, db, rows)) {
    record_key key = {column_program(scratch, db, rows, 0),
                      sql_text(scratch, rows, 1),
                      sql_text(scratch, rows, 2),
                      sqlite3_column_int(rows, 3),
                      sqlite3_column_int(rows, 4),
                      sqlite3_column_int(rows, 5),
                      sql_text(scratch, rows, 6)};
    visit(scratch, &key, records_find(scratch, db, &key), data);
    arena_release(scratch);
  }
}

void records_prune(arena *a, database *db, int64_t keep) {
  sql_step(a, db,
           sql_prepare(a, db,
                       "DELETE FROM records WHERE id IN (SELECT id FROM (SELECT id,"
                       " row_number() OVER (PARTITION BY key ORDER BY seconds NULLS LAST, id)"
                       " AS place FROM records WHERE NOT winner) WHERE place > ?)",
                       "i", keep));
  sql_step(a, db, sql_prepare(a, db, "VACUUM", ""));
}
