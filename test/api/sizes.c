/* Every struct that a caller fills in is taken at the sizes of other releases, and at no less. */
#include "base/sized.h"
#include "search/composed.h"
#include "support/building.h"

#include <stdlib.h>
#include <string.h>

/* What the calls work on: y = -x, over four floats. */
typedef struct bench {
  arena *arena;
  const ts_program *program;
  const ts_module *module;
} bench;

/* A valid struct, and a call that takes it. */
typedef struct use {
  const char *name;
  uint32_t first_size; /* as in release 0.1.0 */
  const void *valid;
  ts_status (*call)(const bench *on, void *given, ts_error *error);
  /* If it is not null, the call goes on to fail with these words once it has read the struct. */
  const char *then;
} use;

/* ---- Callbacks that only have to be there ---- */

static void negate(const float *x, float *y) {
  for (int i = 0; i < 4; i++)
    y[i] = -x[i];
}

static void run_jobs(void *user, uint32_t count, ts_job job, void *data) {
  (void)user;
  for (uint32_t i = 0; i < count; i++)
    job(data, i);
}

static void never_called(void) { fail(); }
#define UNUSED(type, field) .field = (__typeof__(((type *)0)->field))never_called

/* ---- The calls ---- */

static ts_status run(const bench *on, void *executor, ts_error *error) {
  float x[4] = {0}, y[4];
  void *workspace = arena_alloc(on->arena, ts_module_workspace_size(on->module, executor), 1);
  return ts_module_run(on->module, (const void *[]){x}, (void *[]){y}, workspace, executor, error);
}

static ts_status convolve(const bench *on, void *options, ts_error *error) {
  (void)on;
  ts_builder *b = ts_builder_create();
  ts_tensor x = ts_input(b, "x", TS_F32, SHAPE(1, 1, 4));
  ts_output(b, "y", ts_conv(b, x, x, options));
  ts_program *program;
  ts_status status = ts_builder_finish(b, &program, error);
  ts_program_destroy(program);
  return status;
}

static ts_status import_with(const bench *on, void *options, ts_error *error) {
  (void)on;
  return ts_onnx_import("/dev/null/absent", options, &(ts_program *){0}, error);
}

static ts_status import_from(const bench *on, void *source, ts_error *error) {
  (void)on;
  return ts_onnx_import_memory(source, NULL, &(ts_program *){0}, error);
}

static ts_status tune(const bench *on, void *options, ts_error *error) {
  ts_module *module;
  ts_status status = ts_tune(on->program, options, &module, error);
  ts_module_destroy(module);
  return status;
}

#define NO_TARGET TS_TUNE_OPTIONS_SIZE, .target = "vax"
#define TUNING_WITH(field)                                                                         \
  static ts_status tune_with_##field(const bench *on, void *given, ts_error *error) {              \
    return tune(on, &(ts_tune_options){NO_TARGET, .field = given}, error);                         \
  }
TUNING_WITH(strategy)
TUNING_WITH(measurer)
TUNING_WITH(monitor)

static ts_status submit(void *measurement, const ts_trial *trial, ts_error *error) {
  (void)error;
  negate(trial->inputs[0], trial->outputs[0]);
  ts_trial_finish(trial, measurement);
  return TS_OK;
}

static ts_status report(const bench *on, void *measurement, ts_error *error) {
  ts_measurer measurer = {TS_MEASURER_SIZE, 1, measurement, submit};
  ts_tune_options options = {TS_TUNE_OPTIONS_SIZE, 1, .trials = 1, .measurer = &measurer,
                             .strategy = ts_strategy_find("random")};
  return tune(on, &options, error);
}

static ts_status compare(const bench *on, void *rival, ts_error *error) {
  ts_comparison *comparison;
  ts_status status = ts_compare(on->program, rival, on->module, NULL, &comparison, error);
  ts_comparison_destroy(comparison);
  return status;
}

/* Only a call that steps over the first item by its size finds the second, and its wrong name. */
static ts_status pass(const bench *on, void *argument, ts_error *error) {
  uint32_t size = ((ts_argument *)argument)->struct_size;
  char *items = arena_alloc(on->arena, 2, size + sizeof(ts_argument));
  memcpy(items, argument, size);
  memcpy(items + size, &(ts_argument){size, TS_PASS_OUTPUT, "second"}, sizeof(ts_argument));
  ts_rival rival = {TS_RIVAL_SIZE, 2, (ts_argument *)items, (ts_address)negate};
  return compare(on, &rival, error);
}

#define ADDING(call)                                                                               \
  static ts_status call(const bench *on, void *given, ts_error *error) {                           \
    return ts_extensions_##call(extensions_in(on->arena), given, error);                           \
  }
ADDING(add_rule)
ADDING(add_postprocessor)
ADDING(add_mutator)
ADDING(add_intrinsic)
ADDING(set_cost_model)

/* ---- Sizes ---- */

/* The struct lies in just `size` bytes, so that a sanitizer sees any read beyond them. */
static ts_status try_size(const bench *on, const use *u, uint32_t size, bool sets_last,
                          ts_error *error) {
  char *given = calloc(1, size);
  arena_defer(on->arena, free, given);
  memcpy(given, u->valid, size < u->first_size ? size : u->first_size);
  memcpy(given, &size, sizeof size);
  if (sets_last)
    given[size - 1] = 1;
  return u->call(on, given, error);
}

static void assert_accepted(const bench *on, const use *u, uint32_t size) {
  ts_error error = {0};
  if (try_size(on, u, size, false, &error) != TS_OK && !u->then)
    fail_msg("%s of %u bytes: %s", u->name, size, error.message);
  if (u->then)
    assert_contains(error.message, u->then);
}

static void assert_refused(const bench *on, const use *u, uint32_t size, ts_status status,
                           const char *words) {
  ts_error error = {0};
  ts_status returned = try_size(on, u, size, size > u->first_size, &error);
  assert_contains(error.message, arena_format(on->arena, "%s %s", u->name, words));
  assert_int_equal(returned, u->call == report ? TS_ERROR_CALLBACK : status);
}

#define USE(type, size, call, then, ...)                                                           \
  { #type, size, &(type){0, __VA_ARGS__ }, call, then }

ARENA_TEST(a_struct_may_be_of_the_first_release_or_of_a_later_one_that_sets_nothing_new) {
  enum { FAR_LATER = 1024 };
  bench on = {a, negation_program(a, 4)};
  on.module = rig_tune(rig_create(a, TS_NO_TRIALS), on.program);
  const ts_strategy *s = ts_strategy_find("random");
  const ts_argument wrong = {TS_ARGUMENT_SIZE, TS_PASS_INPUT, "absent"};
  const use uses[] = {
      USE(ts_executor, 24, run, NULL, 2, NULL, run_jobs),
      USE(ts_conv_options, 32, convolve, NULL, 1),
      USE(ts_onnx_options, 32, import_with, "absent", 0),
      USE(ts_onnx_source, 56, import_from, "junk: ", "junk", "\xff", 1),
      USE(ts_tune_options, 128, tune, "vax", .target = "vax"),
      USE(ts_strategy, 56, tune_with_strategy, "vax", NULL, s->begin, s->propose, s->observe),
      USE(ts_measurer, 48, tune_with_measurer, "vax", .submit = submit),
      USE(ts_monitor, 32, tune_with_monitor, "vax", UNUSED(ts_monitor, update)),
      USE(ts_measurement, 32, report, NULL, TS_MEASURED, &(double){1e-3}, NULL, 1),
      USE(ts_rival, 32, compare, "absent", 1, &wrong, (ts_address)negate),
      USE(ts_argument, 40, pass, "second", TS_PASS_INPUT, "x"),
      USE(ts_rule, 40, add_rule, NULL, "r", UNUSED(ts_rule, apply)),
      USE(ts_postprocessor, 40, add_postprocessor, NULL, "p", UNUSED(ts_postprocessor, apply)),
      USE(ts_mutator, 40, add_mutator, NULL, UNUSED(ts_mutator, mutate)),
      USE(ts_intrinsic, 32, add_intrinsic, NULL, "i", on.program, ""),
      USE(ts_cost_model, 40, set_cost_model, NULL, UNUSED(ts_cost_model, predict)),
  };
  for (const use *u = uses; u < uses + COUNT_OF(uses); u++) {
    assert_accepted(&on, u, u->first_size);
    assert_accepted(&on, u, FAR_LATER);
    assert_refused(&on, u, FAR_LATER, TS_ERROR_UNSUPPORTED, "sets a field");
    assert_refused(&on, u, u->first_size - 8, TS_ERROR_INVALID, "has a struct_size of");
  }
}

ARENA_TEST(the_items_of_an_array_must_have_one_size) {
  bench on = {a, negation_program(a, 4)};
  on.module = rig_tune(rig_create(a, TS_NO_TRIALS), on.program);
  ts_argument items[] = {{TS_ARGUMENT_SIZE, TS_PASS_INPUT, "x"}, {1024, TS_PASS_OUTPUT, "y"}};
  ts_error error = {0};
  ts_rival rival = {TS_RIVAL_SIZE, 2, items, (ts_address)negate};
  assert_int_equal(compare(&on, &rival, &error), TS_ERROR_INVALID);
  assert_contains(error.message, "argument 1 has another struct_size");
}

ARENA_TEST(a_result_is_filled_in_as_far_as_both_sides_know_it) {
  const ts_program *p = negation_program(a, 4);
  struct {
    ts_equivalence known;
    uint64_t added;
  } newer = {{sizeof newer}, 7};
  assert_int_equal(ts_program_equivalent(p, p, 0, NULL, &newer.known, NULL), TS_OK);
  assert_int_equal(newer.known.struct_size, TS_EQUIVALENCE_SIZE);
  assert_true(newer.known.verdict == TS_EQUAL && newer.added == 7);
  ts_equivalence first = {288}, too_short = {280};
  assert_int_equal(ts_program_equivalent(p, p, 0, NULL, &first, NULL), TS_OK);
  assert_true(first.struct_size == 288 && first.verdict == TS_EQUAL);
  assert_int_equal(ts_program_equivalent(p, p, 0, NULL, &too_short, NULL), TS_ERROR_INVALID);
  assert_int_equal(too_short.verdict, 0);
}

/* No struct has grown yet, so this one stands for the first that does. */
TEST(a_library_with_a_new_field_gives_an_old_caller_its_default_and_writes_nothing_there) {
  const sized_type grown = {"grown", 8, 12};
  uint32_t old[] = {8, 5, 99}, read[] = {1, 1, 1};
  assert_int_equal(sized_read(read, grown, old, NULL), TS_OK);
  assert_memory_equal(read, ((uint32_t[]){12, 5, 0}), sizeof read);
  assert_int_equal(sized_write(old, grown, (uint32_t[]){12, 6, 7}, NULL), TS_OK);
  assert_memory_equal(old, ((uint32_t[]){8, 6, 99}), sizeof old);
}

TEST(a_call_that_fails_at_once_still_gives_null) {
  void *made[] = {made, made, made, made, made};
  assert_true(ts_program_print(NULL, (char **)&made[0], NULL) &&
              ts_program_serialize(NULL, &made[1], &(size_t){0}, NULL) &&
              ts_program_deserialize(NULL, 1, (ts_program **)&made[2], NULL) &&
              ts_onnx_import(NULL, NULL, (ts_program **)&made[3], NULL) &&
              ts_module_for_sizes(NULL, NULL, (const ts_module **)&made[4], NULL));
  for (int i = 0; i < COUNT_OF(made); i++)
    assert_null(made[i]);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(
          a_struct_may_be_of_the_first_release_or_of_a_later_one_that_sets_nothing_new),
      cmocka_unit_test(the_items_of_an_array_must_have_one_size),
      cmocka_unit_test(a_result_is_filled_in_as_far_as_both_sides_know_it),
      cmocka_unit_test(
          a_library_with_a_new_field_gives_an_old_caller_its_default_and_writes_nothing_there),
      cmocka_unit_test(a_call_that_fails_at_once_still_gives_null),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
