/* Opens the SQLite file under a database of records, and runs statements on it. */
#include "records/connection.h"

#include "base/bytes.h"

#include <arpa/inet.h>
#include <libgen.h>
#include <string.h>
#include <unistd.h>

#define APPLICATION_ID 0x54535243 /* "TSRC" */
enum {
  VERSION = 1,
  WAIT_MILLISECONDS = 60000,
  LEAST_WAIT_MILLISECONDS = 500,
  RETRY_MILLISECONDS = 5
};
/* Where SQLite's header has user_version and application_id, in big-endian words. */
enum { VERSION_WORD = 15, APPLICATION_WORD = 17, HEADER_WORDS = 25 };

static const char schema[] =
    "CREATE TABLE IF NOT EXISTS kernels (id INTEGER PRIMARY KEY, hash INTEGER NOT NULL,"
    " family INTEGER NOT NULL, size REAL NOT NULL, name TEXT NOT NULL, program BLOB NOT NULL);"
    "CREATE INDEX IF NOT EXISTS kernels_by_hash ON kernels (hash);"
    "CREATE INDEX IF NOT EXISTS kernels_by_family ON kernels (family, size);"
    "CREATE TABLE IF NOT EXISTS keys (id INTEGER PRIMARY KEY, kernel INTEGER NOT NULL,"
    " machine TEXT NOT NULL, compiler TEXT NOT NULL, threads INTEGER NOT NULL,"
    " cold_weights INTEGER NOT NULL, custom_measurer INTEGER NOT NULL,"
    " UNIQUE (kernel, machine, compiler, threads, cold_weights, custom_measurer));"
    "CREATE TABLE IF NOT EXISTS records (id INTEGER PRIMARY KEY, key INTEGER NOT NULL,"
    " trace TEXT NOT NULL, outcome INTEGER NOT NULL, samples BLOB NOT NULL, message TEXT,"
    " winner INTEGER NOT NULL, created INTEGER NOT NULL, seconds REAL);"
    "CREATE INDEX IF NOT EXISTS records_by_time ON records (key, seconds);"
    "CREATE INDEX IF NOT EXISTS records_by_age ON records (key, created);"
    "CREATE TABLE IF NOT EXISTS discoveries (structure TEXT PRIMARY KEY, routes TEXT NOT NULL);";

/* Gives back a code of success, and fails with SQLite's last error on any other. */
static int sql_check(arena *a, database *db, int code) {
  if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
    return code;
  const char *cause = sqlite3_errmsg(db->connection);
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
    arena_fail(a, TS_ERROR_FORMAT, "%s: the database is damaged (%s); move it away to start anew",
               db->path, cause);
  arena_fail(a, code == SQLITE_NOMEM ? TS_ERROR_MEMORY : TS_ERROR_IO,
             "%s: cannot use the database: %s", db->path, cause);
}

static void finalize(void *statement) { sqlite3_finalize(statement); }

static int bind_next(sqlite3_stmt *statement, int position, char type, va_list *values) {
  if (type == 'i')
    return sqlite3_bind_int64(statement, position, va_arg(*values, int64_t));
  if (type == 'd')
    return sqlite3_bind_double(statement, position, va_arg(*values, double));
  const char *bytes = va_arg(*values, const char *);
  if (type == 't')
    return sqlite3_bind_text(statement, position, bytes, -1, SQLITE_STATIC);
  return sqlite3_bind_blob64(statement, position, bytes ? bytes : "", va_arg(*values, size_t),
                             SQLITE_STATIC);
}

sqlite3_stmt *sql_prepare(arena *a, database *db, const char *sql, const char *types, ...) {
  sqlite3_stmt *statement;
  int code = sql_check(a, db, sqlite3_prepare_v2(db->connection, sql, -1, &statement, NULL));
  arena_defer(a, finalize, statement);
  va_list values;
  va_start(values, types);
  for (int i = 0; types[i] && code == SQLITE_OK; i++)
    code = bind_next(statement, i + 1, types[i], &values);
  va_end(values);
  sql_check(a, db, code);
  return statement;
}

bool sql_step(arena *a, database *db, sqlite3_stmt *statement) {
  return sql_check(a, db, sqlite3_step(statement)) == SQLITE_ROW;
}

const char *sql_text(arena *a, sqlite3_stmt *row, int column) {
  if (sqlite3_column_type(row, column) == SQLITE_NULL)
    return NULL;
  const char *text = (const char *)sqlite3_column_text(row, column);
  if (!text && sqlite3_errcode(sqlite3_db_handle(row)) == SQLITE_NOMEM)
    arena_fail(a, TS_ERROR_MEMORY, "out of memory for the text of a record");
  return text ? arena_format(a, "%s", text) : NULL;
}

static int execute(database *db, const char *sql) {
  return sqlite3_exec(db->connection, sql, NULL, NULL, NULL);
}

static void commit(arena *a, void *db) { sql_check(a, db, execute(db, "COMMIT")); }

void records_transaction(arena *a, database *db, void (*body)(arena *a, void *data), void *data) {
  bool outermost = sqlite3_get_autocommit(db->connection);
  if (outermost)
    sql_check(a, db, execute(db, "BEGIN IMMEDIATE"));
  ts_error error = {0};
  ts_status status = arena_try_apart(body, data, &error);
  if (status == TS_OK && (!outermost || arena_try(a, commit, db, &error) == TS_OK))
    return;
  execute(db, "ROLLBACK");
  arena_raise(a, &error);
}

static void check_version(arena *a, const database *db, uint32_t version) {
  if (version != VERSION)
    arena_fail(a, TS_ERROR_FORMAT,
               "%s: the database has version %u, but tensorsched %s reads version %d; use a newer "
               "library",
               db->path, version, TS_VERSION, VERSION);
}

/* Whether the file is empty. The header is read before any statement, which might recover another
 * program's journal, and through SQLite's descriptor, since closing another would drop its locks.
 */
static bool check_header(arena *a, database *db) {
  sqlite3_file *file;
  sqlite3_int64 size;
  uint32_t header[HEADER_WORDS] = {0};
  sql_check(a, db, sqlite3_file_control(db->connection, "main", SQLITE_FCNTL_FILE_POINTER, &file));
  if (file->pMethods->xFileSize(file, &size) == SQLITE_OK && !size)
    return true;
  if (file->pMethods->xRead(file, header, sizeof header, 0) != SQLITE_OK ||
      ntohl(header[APPLICATION_WORD]) != APPLICATION_ID)
    arena_fail(a, TS_ERROR_FORMAT, "%s: it is not a database of tensorsched's; name another file",
               db->path);
  check_version(a, db, ntohl(header[VERSION_WORD]));
  return false;
}

/* The log may hold a later version than the header. It is 0 before the tables are made. */
static uint32_t logged_version(arena *a, database *db) {
  sqlite3_stmt *row = sql_prepare(a, db, "PRAGMA user_version", "");
  uint32_t version = 0;
  while (sql_step(a, db, row))
    version = (uint32_t)sqlite3_column_int64(row, 0);
  if (version)
    check_version(a, db, version);
  return version;
}

static void create_tables(arena *a, void *db) {
  const char *stamp = "PRAGMA application_id = %d; PRAGMA user_version = %d; %s";
  if (!logged_version(a, db))
    sql_check(a, db, execute(db, arena_format(a, stamp, APPLICATION_ID, VERSION, schema)));
}

static void check_pages(arena *a, database *db) {
  sqlite3_stmt *check =
      sql_prepare(a, db, "SELECT 1 FROM pragma_quick_check WHERE quick_check != 'ok'", "");
  if (sql_step(a, db, check))
    arena_fail(a, TS_ERROR_FORMAT, "%s: the database is damaged; move it away to start anew",
               db->path);
}

/* With a write-ahead log, a commit needs no fsync to outlive the process. SQLite does not wait for
 * the lock that the switch takes. */
static void start_log(arena *a, database *db) {
  const char *sql = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL";
  int code, waited = 0;
  while ((code = execute(db, sql)) == SQLITE_BUSY && waited < WAIT_MILLISECONDS)
    waited += sqlite3_sleep(RETRY_MILLISECONDS);
  sql_check(a, db, code);
}

static bool has_log(const database *db) {
  return !access(sqlite3_filename_wal(sqlite3_db_filename(db->connection, "main")), F_OK);
}

/* Closing moves the log into the file, which must not happen to one that is refused. */
static void keep_log(const database *db, bool keeps) {
  sqlite3_db_config(db->connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, (int)keeps, NULL);
}

static int keep_waiting(void *data, int retries) {
  const database *db = data;
  int waited = retries * RETRY_MILLISECONDS;
  bool gives_up = db->is_in_haste && db->is_in_haste(db->user) && waited >= LEAST_WAIT_MILLISECONDS;
  sqlite3_sleep(RETRY_MILLISECONDS);
  return !gives_up && waited < WAIT_MILLISECONDS;
}

void records_set_haste(database *db, bool (*is_in_haste)(void *user), void *user) {
  db->is_in_haste = is_in_haste;
  db->user = user;
}

static void close_connection(void *db) { sqlite3_close_v2(((database *)db)->connection); }

static void connect_to(arena *a, database *db, const char *name, int flags) {
  sqlite3_close_v2(db->connection);
  int code = sqlite3_open_v2(name, &db->connection, flags, NULL);
  if (code == SQLITE_CANTOPEN)
    arena_fail(a, TS_ERROR_IO, "%s: cannot open the database: %s", db->path,
               strerror(sqlite3_system_errno(db->connection)));
  sql_check(a, db, code);
}

/* Even a reader would make a log. It cannot in a read-only directory, and beside a read-only file
 * it would leave one that keeps the file's owner from writing. So such a file is read as it is. */
static void reconnect_if_read_only(arena *a, database *db) {
  const char *path = sqlite3_db_filename(db->connection, "main");
  if (has_log(db) || (!sqlite3_db_readonly(db->connection, "main") &&
                      !eaccess(dirname(arena_format(a, "%s", path)), W_OK)))
    return;
  writer uri = {.arena = a};
  write_format(&uri, "file:");
  for (; *path; path++)
    write_format(&uri, "%%%02x", (unsigned char)*path);
  write_format(&uri, "?immutable=1");
  connect_to(a, db, uri.data, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI);
}

database *records_open(arena *a, const char *path, records_access access) {
  database *db = NEW(a, database);
  db->path = arena_format(a, "%s", path);
  arena_defer(a, close_connection, db);
  /* The prefix keeps SQLite from taking the path for a URI, or for ":memory:". */
  const char *literal = arena_format(a, "%s%s", *path == '/' ? "" : "./", path);
  int flags = SQLITE_OPEN_READWRITE | (access == RECORDS_CREATE ? SQLITE_OPEN_CREATE : 0);
  connect_to(a, db, literal, flags);
  reconnect_if_read_only(a, db);
  sqlite3_busy_handler(db->connection, keep_waiting, db);
  keep_log(db, has_log(db));
  if (check_header(a, db) && access != RECORDS_CREATE)
    arena_fail(a, TS_ERROR_FORMAT, "%s: it is empty, and not a database", path);
  bool has_tables = logged_version(a, db);
  check_pages(a, db);
  keep_log(db, false);
  if (access == RECORDS_READ)
    return db;
  if (!has_tables)
    records_transaction(a, db, create_tables, db);
  if (!sqlite3_db_readonly(db->connection, "main"))
    start_log(a, db);
  return db;
}
