/* When any one allocation fails, a call says so or is still right, and it leaks nothing. */
#include "base/file.h"
#include "faults/allocators.h"
#include "faults/sweep.h"
#include "records/records.h"
#include "runtime/module.h"
#include "search/rig.h"
#include "support/building.h"
#include "support/holdings.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The faults of each kind in a quick call, and in one that starts helper programs. */
enum { MANY = SWEPT(600, 60), FEW = SWEPT(2, 1) };

typedef struct scenario {
  /* It arms the sweep, makes its calls, and ends with `succeeded`. */
  sweep_step *calls;
  const void *data;
} scenario;

static ts_error error;

static bool succeeded(arena *a, ts_status status) {
  bool struck = sweep_disarm();
  if (status != TS_OK && (!struck || status != TS_ERROR_MEMORY || error.status != status))
    arena_fail(a, status, "status %d: %s", status, error.message);
  return status == TS_OK;
}

static void require(arena *a, bool holds, const char *claim) {
  if (!holds)
    arena_fail(a, TS_ERROR_INTERNAL, "it is not so that %s", claim);
}

#define REQUIRE(claim) require(a, claim, #claim)

static void watch_for_leaks(arena *a, const void *data) {
  const scenario *s = data;
  long held = allocators_held();
  error = (ts_error){0};
  s->calls(a, s->data);
  arena_release(a);
  REQUIRE(allocators_held() == held);
}

static void sweep_kind(const char *kind, int most, sweep_step *calls, const void *data) {
  sweep(kind, most, watch_for_leaks, &(scenario){calls, data});
}

static void sweep_memory(int most, sweep_step *calls, const void *data) {
  sweep_kind(SYSTEM_MEMORY, most, calls, data);
  sweep_kind(ARENA_MEMORY, most, calls, data);
}

/* ---- Programs ---- */

static ts_status build(ts_program **p, ts_error *failure) {
  static const float weights[] = {1, -1, 0, 1, 1, -1};
  ts_builder *b = ts_builder_create();
  ts_tensor x = ts_input(b, "x", TS_F32, SHAPE(4, 3));
  ts_tensor y = ts_matmul(b, x, ts_constant(b, "w", TS_F32, SHAPE(3, 2), weights));
  ts_expr i = ts_axis(b, 4), j = ts_axis(b, 2);
  ts_output(b, "y", TS_COMPUTE(b, ts_max(b, TS_AT(b, y, i, j), ts_float(b, TS_F32, 0)), i, j));
  return ts_builder_finish(b, p, failure);
}

static const ts_program *built(arena *a) {
  ts_program *p;
  assert_int_equal(build(&p, NULL), TS_OK);
  program_defer(a, p);
  return p;
}

static void expect_program(arena *a, ts_status status, ts_program *p, const ts_program *expected) {
  if (!succeeded(a, status)) {
    REQUIRE(!p);
    return;
  }
  program_defer(a, p);
  REQUIRE(ts_program_hash(p) == ts_program_hash(expected));
}

static void call_builder(arena *a, const void *expected) {
  ts_program *p;
  sweep_arm();
  ts_status status = build(&p, &error);
  expect_program(a, status, p, expected);
}

ARENA_TEST(any_allocation_may_fail_in_the_builder) { sweep_memory(MANY, call_builder, built(a)); }

static void print_and_serialise(arena *a, const void *original) {
  ts_program *p = NULL;
  char *text = NULL;
  void *bytes = NULL;
  size_t size;
  sweep_arm();
  ts_status status = ts_program_print(original, &text, &error);
  status = status ? status : ts_program_serialize(original, &bytes, &size, &error);
  status = status ? status : ts_program_deserialize(bytes, size, &p, &error);
  ts_free(text);
  ts_free(bytes);
  expect_program(a, status, p, original);
}

ARENA_TEST(any_allocation_may_fail_in_printing_and_serialising) {
  sweep_memory(MANY, print_and_serialise, built(a));
}

static void prove_equal(arena *a, const void *p) {
  ts_equivalence result = {TS_EQUIVALENCE_SIZE};
  sweep_arm();
  if (succeeded(a, ts_program_equivalent(p, p, 1, NULL, &result, &error)))
    REQUIRE(result.verdict == TS_EQUAL);
}

ARENA_TEST(any_allocation_may_fail_in_a_proof) { sweep_memory(MANY, prove_equal, built(a)); }

/* ---- ONNX ---- */

/* A protobuf field of under 128 bytes, none of which is 0. */
static const char *field(arena *a, int number, const char *bytes) {
  assert_true(strlen(bytes) < 128);
  return arena_format(a, "%c%c%s", number << 3 | 2, (int)strlen(bytes), bytes);
}

#define JOIN(x, y) arena_format(a, "%s%s", x, y)

/* y = softmax(x w), where x is [n, 2]. */
static ts_onnx_source onnx_model(arena *a) {
  const char *extents = JOIN(field(a, 1, field(a, 2, "n")), field(a, 1, "\x08\x02"));
  const char *type = field(a, 2, field(a, 1, JOIN("\x08\x01", field(a, 2, extents))));
  const char *parts[] = {
      field(a, 1, JOIN("\n\1x\n\1w\x12\1p", field(a, 4, "MatMul"))),
      field(a, 1, JOIN("\n\1p\x12\1y", field(a, 4, "Softmax"))),
      field(a, 5, JOIN("\x08\x02\x08\x02\x10\x01\x42\1w", field(a, 9, "111?222?333?444?"))),
      field(a, 11, JOIN(field(a, 1, "x"), type)),
      field(a, 12, field(a, 1, "y")),
  };
  const char *graph = "";
  for (int i = 0; i < COUNT_OF(parts); i++)
    graph = JOIN(graph, parts[i]);
  const char *model = JOIN(field(a, 7, graph), field(a, 8, "\x10\x11"));
  return (ts_onnx_source){TS_ONNX_SOURCE_SIZE, .bytes = model, .size = strlen(model)};
}

typedef struct importing {
  ts_onnx_source source;
  ts_onnx_options options;
  ts_program *expected;
} importing;

static void call_importer(arena *a, const void *data) {
  const importing *im = data;
  ts_program *p;
  sweep_arm();
  ts_status status = ts_onnx_import_memory(&im->source, &im->options, &p, &error);
  expect_program(a, status, p, im->expected);
}

static void ignore_problem(void *user, int64_t node, const ts_error *problem) {
  (void)user, (void)node, (void)problem;
}

static void sweep_import(arena *a, const int64_t *least, bool reports) {
  importing im = {onnx_model(a),
                  {TS_ONNX_OPTIONS_SIZE, 1, (const char *[]){"n"}, (int64_t[]){5}, least}};
  im.source.report = reports ? ignore_problem : NULL;
  assert_int_equal(ts_onnx_import_memory(&im.source, &im.options, &im.expected, NULL), TS_OK);
  program_defer(a, im.expected);
  sweep_memory(MANY, call_importer, &im);
}

ARENA_TEST(any_allocation_may_fail_in_an_import) {
  sweep_import(a, NULL, true);
  sweep_import(a, (int64_t[]){2}, false);
}

/* ---- Modules ---- */

static void save_and_load(arena *a, const void *original) {
  ts_module *loaded = NULL, *copy = NULL;
  ts_executor *executor = NULL;
  ts_function *function = NULL;
  size_t size, loaded_size;
  const void *bytes = ts_module_bytes(original, &size);
  sweep_arm();
  ts_status status = ts_module_save(original, "m.tsm", &error);
  status = status ? status : ts_module_load("m.tsm", &loaded, &error);
  status = status ? status : ts_module_load_memory(bytes, size, &copy, &error);
  status = status ? status : ts_executor_create(2, &executor, &error);
  status = status ? status : ts_function_create(copy, executor, &function, &error);
  if (succeeded(a, status))
    REQUIRE(!memcmp(ts_module_bytes(loaded, &loaded_size), bytes, size) && loaded_size == size);
  ts_function_destroy(function);
  ts_executor_destroy(executor);
  ts_module_destroy(copy);
  ts_module_destroy(loaded);
}

ARENA_TEST(any_allocation_may_fail_in_saving_loading_and_preparing_to_run) {
  enter_empty_directory(a);
  sweep_memory(MANY, save_and_load, rig_tune(rig_create(a, TS_NO_TRIALS), built(a)));
}

/* ---- Records ---- */

typedef struct batch {
  const record_key *key;
  bool committed;
} batch;

static void add_and_find(arena *a, void *data) {
  batch *b = data;
  ts_measurement crash = {TS_MEASUREMENT_SIZE, TS_CRASHED, .message = "cause"};
  database *db = records_open(a, "r.db", RECORDS_CREATE);
  records_add(a, db, b->key, (stored_record[]){{"first", crash}, {"second", crash}}, 2);
  b->committed = true;
  record_list found = records_find(a, db, b->key);
  REQUIRE(found.count == 2 && found.items[1].measurement.message);
}

static void remove_database(void) {
  unlink("r.db");
  unlink("r.db-wal");
  unlink("r.db-shm");
}

static void use_database(arena *a, const void *key) {
  batch b = {key};
  remove_database();
  sweep_arm();
  succeeded(a, arena_try_apart(add_and_find, &b, &error));
  int count = records_find(a, records_open(a, "r.db", RECORDS_CREATE), key).count;
  REQUIRE(count == 2 || (count == 0 && !b.committed));
}

ARENA_TEST(a_batch_of_records_is_kept_whole_or_not_at_all) {
  enter_empty_directory(a);
  record_key key = {built(a)->program, "machine", "compiler", 1};
  sweep_memory(MANY / 10, use_database, &key);
  sweep_kind(SQLITE_MEMORY, MANY / 10, use_database, &key);
}

/* ---- Tuning ---- */

static void count_destruction(void *count) { ++*(int *)count; }

static int32_t go_on(void *user, const ts_progress *progress) {
  (void)user, (void)progress;
  return 0;
}

typedef struct tuning_case {
  const ts_program *program;
  file_piece database; /* the file that it starts from */
} tuning_case;

static void tune(arena *a, const void *data) {
  const tuning_case *c = data;
  int destroyed = 0;
  ts_monitor monitor = {TS_MONITOR_SIZE, &destroyed, go_on, count_destruction};
  ts_tune_options options = {TS_TUNE_OPTIONS_SIZE, .threads = 1,       .trials = 3,
                             .monitor = &monitor,  .database = "r.db", .exploration = 100,
                             .compilers = 1};
  ts_module *module;
  remove_database();
  assert_int_equal(file_replace("r.db", &c->database, 1, NULL), TS_OK);
  sweep_arm();
  bool tuned = succeeded(a, ts_tune(c->program, &options, &module, &error));
  module_defer(a, module);
  REQUIRE(tuned ? runs_right(a, c->program, module) : !module);
  REQUIRE(destroyed == 1);
}

ARENA_TEST(any_allocation_may_fail_in_a_tuning) {
  enter_empty_directory(a);
  tuning_case c = {chain_program(a, (int64_t[]){4, 8, 4}, 2)};
  sweep_memory(FEW, tune, &c);
  sweep_kind(SQLITE_MEMORY, FEW, tune, &c);
}

/* With this many records, the first proposal already trains the cost model and evolves. */
ARENA_TEST(any_allocation_may_fail_in_a_resumed_search) {
  if (!getenv(SWEEP_VARIABLE))
    skip();
  enter_empty_directory(a);
  tuning_case c = {chain_program(a, (int64_t[]){8, 24}, 1)};
  rig *first = rig_create(a, 40);
  first->options.measurer = NULL;
  first->options.database = "r.db";
  first->options.exploration = 100;
  rig_tune(first, c.program);
  c.database.bytes = file_read(a, "r.db", &c.database.size);
  sweep_memory(FEW, tune, &c);
  sweep_kind(SQLITE_MEMORY, FEW, tune, &c);
}

int main(int count, char **words) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(any_allocation_may_fail_in_the_builder),
      cmocka_unit_test(any_allocation_may_fail_in_printing_and_serialising),
      cmocka_unit_test(any_allocation_may_fail_in_a_proof),
      cmocka_unit_test(any_allocation_may_fail_in_an_import),
      cmocka_unit_test(any_allocation_may_fail_in_saving_loading_and_preparing_to_run),
      cmocka_unit_test(a_batch_of_records_is_kept_whole_or_not_at_all),
      cmocka_unit_test(any_allocation_may_fail_in_a_tuning),
      cmocka_unit_test(any_allocation_may_fail_in_a_resumed_search),
  };
  allocators_install();
  if (count > 1)
    cmocka_set_test_filter(words[1]);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
