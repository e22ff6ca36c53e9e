/* What goes into the module when the compiler lets a kernel's start down. */
#include "measure/compiler.h"
#include "search/rig.h"

/* The linker sends the library's calls of compile_all here. */
void __real_compile_all(arena *a, compiler_pool *pool, compilation *jobs, int count);
void __wrap_compile_all(arena *a, compiler_pool *pool, compilation *jobs, int count);

typedef enum fault { NO_CODE, IDLE_CODE } fault;

/* Which calls are spoilt, counting from 0: the starts are the first, and the reference the next. */
static struct {
  fault kind;
  unsigned spoilt_calls; /* a bit for each */
} sabotage;

void __wrap_compile_all(arena *a, compiler_pool *pool, compilation *jobs, int count) {
  __real_compile_all(a, pool, jobs, count);
  bool spoilt = sabotage.spoilt_calls & 1;
  sabotage.spoilt_calls >>= 1;
  for (compilation *job = jobs; spoilt && job < jobs + count; job++)
    if (sabotage.kind == IDLE_CODE) {
      job->image.phase_count = 0;
    } else {
      job->outcome = TS_REFUSED;
      job->message = "out of registers";
    }
}

static const ts_kernel_info *tune_spoilt(rig *r, fault kind, unsigned spoilt_calls) {
  sabotage.kind = kind;
  sabotage.spoilt_calls = spoilt_calls;
  const ts_program *p = matmul_program(r->arena);
  const ts_module *module = rig_tune(r, p);
  assert_true(runs_right(r->arena, p, module));
  assert_true(ts_module_kernel(module, 0)->checked);
  assert_contains(r->messages.data, "the analytic start failed");
  return ts_module_kernel(module, 0);
}

ARENA_TEST(without_trials_a_start_that_does_not_compile_leaves_the_kernel_unscheduled) {
  rig *r = rig_create(a, TS_NO_TRIALS);
  assert_string_equal(tune_spoilt(r, NO_CODE, 1)->trace, "");
  assert_contains(r->messages.data, "out of registers");
  assert_contains(r->messages.data, "left unscheduled");
}

ARENA_TEST(without_trials_a_wrong_start_leaves_the_kernel_unscheduled) {
  rig *r = rig_create(a, TS_NO_TRIALS);
  assert_string_equal(tune_spoilt(r, IDLE_CODE, 1)->trace, "");
  assert_int_equal(r->outcomes[TS_WRONG_RESULT], 1);
}

ARENA_TEST(with_trials_a_candidate_takes_the_place_of_a_failed_start) {
  for (fault kind = NO_CODE; kind <= IDLE_CODE; kind++) {
    const ts_kernel_info *info = tune_spoilt(rig_create(a, 3), kind, 1);
    assert_string_not_equal(info->trace, "");
    assert_true(info->seconds > 0 && info->start_seconds == 0);
  }
}

static ts_status reject_at_zero(void *countdown, ts_schedule *s, ts_error *error) {
  (void)error;
  if (--*(int *)countdown == 0)
    ts_schedule_reject(s, "too plain");
  return TS_OK;
}

/* A space's start has passed once, so only a postprocessor that changes its mind refuses it. */
ARENA_TEST(a_start_that_the_rules_refuse_leaves_the_kernel_unscheduled) {
  rig *r = rig_create(a, TS_NO_TRIALS);
  int countdown = 0;
  ts_postprocessor fickle = {TS_POSTPROCESSOR_SIZE, "fickle", &countdown, reject_at_zero};
  assert_int_equal(ts_extensions_add_postprocessor(rig_extensions(r), &fickle, NULL), TS_OK);
  rig_tune(r, matmul_program(a));
  countdown = -countdown;
  assert_string_equal(tune_spoilt(r, NO_CODE, 0)->trace, "");
  assert_contains(r->messages.data, "too plain");
}

static void spoil_start_and_fallback(arena *a, void *kind) {
  tune_spoilt(rig_create(a, TS_NO_TRIALS), *(fault *)kind, 1 | 4);
}

TEST(no_module_is_made_if_even_the_unscheduled_kernel_fails) {
  assert_fails(spoil_start_and_fallback, &(fault){NO_CODE}, TS_ERROR_HELPER, "does not compile");
  assert_fails(spoil_start_and_fallback, &(fault){IDLE_CODE}, TS_ERROR_HELPER, "fails its check");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(without_trials_a_start_that_does_not_compile_leaves_the_kernel_unscheduled),
      cmocka_unit_test(without_trials_a_wrong_start_leaves_the_kernel_unscheduled),
      cmocka_unit_test(with_trials_a_candidate_takes_the_place_of_a_failed_start),
      cmocka_unit_test(a_start_that_the_rules_refuse_leaves_the_kernel_unscheduled),
      cmocka_unit_test(no_module_is_made_if_even_the_unscheduled_kernel_fails),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
