/* tensorsched db: lists, merges, exports, imports and prunes databases of records. */
#include "base/file.h"
#include "command.h"
#include "describe.h"
#include "measure/protocol.h"
#include "record_lines.h"
#include "records/routes.h"

#include <limits.h>
#include <string.h>

typedef struct request {
  char **files; /* the database first; a null follows the last */
  bool json;
  int64_t keep;
} request;

static void list_key(arena *a, const record_key *key, record_list records, void *rows) {
  double best = 0;
  for (int i = 0; i < records.count; i++) {
    const ts_measurement *m = &records.items[i].measurement;
    if (m->outcome != TS_MEASURED)
      continue;
    double seconds = measurement_seconds(a, m);
    best = best > 0 && best < seconds ? best : seconds;
  }
  if (rows)
    json_array_append_new(
        rows, json_pack("{so so sb so si si so}", "kernel", text_json(a, key->kernel_name),
                        "compiler", text_json(a, key->compiler), "cold_weights", key->cold_weights,
                        "target", text_json(a, key->machine), "threads", key->threads, "records",
                        records.count, "best_ms", milliseconds_json(best)));
  else
    printf("%-24s %7d %7d %10s  %s\n", key->kernel_name, key->threads, records.count,
           best > 0 ? arena_format(a, "%.4g", best * 1e3) : "-", key->machine);
}

static void db_list(arena *a, const request *r) {
  database *db = records_open(a, r->files[0], RECORDS_READ);
  json_t *rows = r->json ? json_array() : NULL;
  if (!rows)
    printf("%-24s threads records    best ms  target\n", "kernel");
  records_visit(a, db, list_key, rows);
  if (rows)
    print_json(a, json_pack("{so}", "keys", rows));
}

static void merge_key(arena *a, const record_key *key, record_list records, void *db) {
  records_add(a, db, key, records.items, records.count);
}

static void merge_routes(arena *a, const char *structure, const char *routes, void *db) {
  routes_add(a, db, structure, routes);
}

static void merge_source(arena *a, void *data) {
  database **source_and_destination = data;
  records_visit(a, source_and_destination[0], merge_key, source_and_destination[1]);
  routes_visit(a, source_and_destination[0], merge_routes, source_and_destination[1]);
}

static void db_merge(arena *a, const request *r) {
  arena *scratch = arena_child(a);
  for (char **other = r->files + 1; *other; other++) {
    database *source = records_open(scratch, *other, RECORDS_READ);
    database *db = records_open(scratch, r->files[0], RECORDS_CREATE);
    records_transaction(scratch, db, merge_source, (database *[]){source, db});
    arena_release(scratch);
  }
}

static void db_export(arena *a, const request *r) {
  export_records(a, records_open(a, r->files[0], RECORDS_READ));
}

static void db_import(arena *a, const request *r) {
  const char *name = strcmp(r->files[1], "-") ? r->files[1] : "/dev/stdin";
  size_t size;
  const char *text = file_read(a, name, &size);
  import_records(a, records_open(a, r->files[0], RECORDS_CREATE), name, text, size);
}

static void db_prune(arena *a, const request *r) {
  records_prune(a, records_open(a, r->files[0], RECORDS_WRITE), r->keep);
}

enum { OPTION_JSON = 256, OPTION_KEEP, DEFAULT_KEEP = 10 };

static const struct action {
  const char *name, *operands;
  int least, most;
  void (*perform)(arena *a, const request *r);
  struct option options[2];
} actions[] = {
    {"list", "DB", 1, 1, db_list, {{"json", no_argument, NULL, OPTION_JSON}}},
    {"merge", "DB OTHER...", 2, INT_MAX, db_merge},
    {"export", "DB", 1, 1, db_export},
    {"import", "DB FILE", 2, 2, db_import},
    {"prune", "DB", 1, 1, db_prune, {{"keep", required_argument, NULL, OPTION_KEEP}}},
};

static const struct action *find_action(const arguments *given) {
  for (int i = 0; given->count && i < COUNT_OF(actions); i++)
    if (!strcmp(given->values[0], actions[i].name))
      return &actions[i];
  usage_fail("db needs one of list, merge, export, import or prune");
}

void command_db(arena *a, const arguments *given) {
  arguments rest = {given->count - 1, given->values + 1};
  const struct action *action = find_action(&rest);
  request r = {.keep = DEFAULT_KEEP};
  for (int option; (option = next_option(&rest, ":", action->options)) != -1;) {
    if (option == OPTION_JSON)
      r.json = true;
    else
      r.keep = (int64_t)parse_count("--keep", optarg, 0, INT64_MAX);
  }
  if (rest.count - optind < action->least || rest.count - optind > action->most)
    usage_fail("db %s takes %s", action->name, action->operands);
  r.files = rest.values + optind;
  action->perform(a, &r);
}
