/* Writes and reads tuning records as JSON lines. */
#include "record_lines.h"

#include "describe.h"
#include "records/routes.h"
#include "schedule/trace.h"

#include <string.h>

enum { VERSION = 1 };
static const char digits[] = "0123456789abcdef", byte_order_mark[] = "\xef\xbb\xbf";

static const char *to_hex(arena *a, const char *bytes, size_t size) {
  char *text = NEW_ARRAY(a, char, 2 * size + 1);
  for (size_t i = 0; i < 2 * size; i++)
    text[i] = digits[(uint8_t)bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
  return text;
}

static json_t *exact_json(arena *a, const char *text) {
  json_t *valid = text ? json_string(text) : json_null();
  return valid || !text ? valid : json_pack("{ss}", "hex", to_hex(a, text, strlen(text)));
}

static void print_line(arena *a, json_t *line) {
  defer_json(a, line);
  if (json_dumpf(line, stdout, 0) || putchar('\n') == EOF)
    arena_fail(a, TS_ERROR_IO, "cannot write JSON to standard output: %m");
}

static void export_key(arena *a, const record_key *key, record_list records, void *data) {
  (void)data;
  writer w = {.arena = a};
  program_write(&w, key->program, false);
  const char *encoded = to_hex(a, w.data, w.size);
  for (const stored_record *r = records.items; r != records.items + records.count; r++) {
    const ts_measurement *m = &r->measurement;
    json_t *samples = json_array();
    for (uint32_t i = 0; i < m->sample_count; i++)
      json_array_append_new(samples, json_real(m->samples[i]));
    json_t *line = json_pack(
        "{si so so so si sb sb so si so so sb sI ss}", "tensorsched_records", VERSION, "kernel",
        exact_json(a, key->kernel_name), "target", exact_json(a, key->machine), "compiler",
        exact_json(a, key->compiler), "threads", key->threads, "cold_weights", key->cold_weights,
        "custom_measurer", key->custom_measurer, "trace", exact_json(a, r->trace), "outcome",
        m->outcome, "samples", samples, "message", exact_json(a, m->message), "winner", r->winner,
        "created", (json_int_t)r->created, "program", encoded);
    print_line(a, line);
  }
}

static void export_routes(arena *a, const char *structure, const char *routes, void *data) {
  (void)data;
  print_line(a, json_pack("{si so so}", "tensorsched_records", VERSION, "structure",
                          exact_json(a, structure), "routes", exact_json(a, routes)));
}

void export_records(arena *a, database *db) {
  records_visit(a, db, export_key, NULL);
  routes_visit(a, db, export_routes, NULL);
}

/* ---- Importing ---- */

static const char *from_hex(arena *a, const char *field, const char *text) {
  if (!text || strlen(text) % 2 || text[strspn(text, digits)])
    arena_fail(a, TS_ERROR_FORMAT, "\"%s\" is not text as `db export` writes it", field);
  char *bytes = NEW_ARRAY(a, char, strlen(text) / 2 + 1);
  for (size_t i = 0; text[i]; i++)
    bytes[i / 2] = (char)((uint8_t)bytes[i / 2] << 4 | (strchr(digits, text[i]) - digits));
  return bytes;
}

static const char *text_field(arena *a, const json_t *line, const char *field) {
  const json_t *value = json_object_get(line, field);
  if (json_is_string(value))
    return json_string_value(value);
  return from_hex(a, field, json_string_value(json_object_get(value, "hex")));
}

static json_t *parse_line(arena *a, const char *text, size_t size) {
  json_error_t problem;
  json_t *line = json_loadb(text, size, JSON_REJECT_DUPLICATES, &problem);
  defer_json(a, line);
  json_int_t version;
  if (!line || json_unpack_ex(line, &problem, 0, "{sI}", "tensorsched_records", &version))
    arena_fail(a, TS_ERROR_FORMAT, "expected a record from `db export` on one line: %s",
               problem.text);
  if (version != VERSION)
    arena_fail(a, TS_ERROR_FORMAT,
               "the record has version %lld, and this tensorsched reads version %d", version,
               VERSION);
  return line;
}

static ts_measurement read_measurement(arena *a, const json_t *line, json_int_t outcome,
                                       const json_t *list) {
  if (!json_is_array(list) || outcome < 0 || outcome > TS_CANCELLED)
    arena_fail(a, TS_ERROR_FORMAT, "\"samples\" must be a list, and \"outcome\" from 0 to %d",
               TS_CANCELLED);
  uint32_t count = (uint32_t)json_array_size(list);
  double *samples = NEW_ARRAY(a, double, count);
  for (uint32_t i = 0; i < count; i++)
    samples[i] = json_number_value(json_array_get(list, i));
  bool silent = json_is_null(json_object_get(line, "message"));
  return (ts_measurement){TS_MEASUREMENT_SIZE, (ts_outcome)outcome, samples,
                          silent ? NULL : text_field(a, line, "message"), count};
}

typedef struct importing {
  database *db;
  const char *name, *line, *end;
  size_t length; /* of the line */
} importing;

static void import_record(arena *a, database *db, json_t *line) {
  json_t *samples;
  json_error_t problem;
  json_int_t threads, outcome, created;
  int cold, custom, winner;
  const char *encoded;
  if (json_unpack_ex(line, &problem, 0, "{sI sb sb sI so sb sI ss}", "threads", &threads,
                     "cold_weights", &cold, "custom_measurer", &custom, "outcome", &outcome,
                     "samples", &samples, "winner", &winner, "created", &created, "program",
                     &encoded))
    arena_fail(a, TS_ERROR_FORMAT, "%s", problem.text);
  if (threads < 1 || threads > INT32_MAX || created < 1)
    arena_fail(a, TS_ERROR_FORMAT, "\"threads\" or \"created\" is out of range");
  reader bytes = {a, "program", (const uint8_t *)from_hex(a, "program", encoded),
                  strlen(encoded) / 2};
  record_key key = {program_read(&bytes),
                    text_field(a, line, "target"),
                    text_field(a, line, "compiler"),
                    (int)threads,
                    cold,
                    custom,
                    text_field(a, line, "kernel")};
  stored_record r = {text_field(a, line, "trace"), read_measurement(a, line, outcome, samples),
                     winner, created};
  /* A failed trace need not replay, and only a tuner has the intrinsics that one may name. */
  if (r.measurement.outcome == TS_MEASURED && !strstr(r.trace, "\ntensorize "))
    trace_replay(a, key.program, r.trace, NULL);
  records_add(a, db, &key, &r, 1);
}

static void import_line(arena *a, void *data) {
  const importing *in = data;
  json_t *line = parse_line(a, in->line, in->length);
  if (json_object_get(line, "structure"))
    routes_add(a, in->db, text_field(a, line, "structure"), text_field(a, line, "routes"));
  else
    import_record(a, in->db, line);
}

static void import_lines(arena *a, void *data) {
  importing *in = data;
  for (size_t number = 1; in->line < in->end; number++, in->line += in->length) {
    size_t mark = strlen(byte_order_mark); /* on any line, since files get joined */
    if ((size_t)(in->end - in->line) >= mark && !memcmp(in->line, byte_order_mark, mark))
      in->line += mark;
    const char *newline = memchr(in->line, '\n', (size_t)(in->end - in->line));
    in->length = (size_t)((newline ? newline + 1 : in->end) - in->line);
    size_t blanks = 0;
    while (blanks < in->length && in->line[blanks] && strchr(" \t\r\n", in->line[blanks]))
      blanks++;
    ts_error error = {0};
    if (blanks < in->length && arena_try(a, import_line, in, &error) != TS_OK)
      arena_fail(a, error.status, "%s: line %zu: %s", in->name, number, error.message);
    arena_release(a);
  }
}

void import_records(arena *a, database *db, const char *name, const char *text, size_t size) {
  records_transaction(a, db, import_lines, &(importing){db, name, text, text + size});
}
