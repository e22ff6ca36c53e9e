/* Tuning for a target whose code this machine cannot run. */
#include "search/rig.h"
#include "target/target.h"

/* The linker sends the library's calls of target_check_host here. */
ts_status __wrap_target_check_host(architecture arch, uint64_t features, ts_error *error);

ts_status __wrap_target_check_host(architecture arch, uint64_t features, ts_error *error) {
  (void)arch;
  return features & FEATURE_AVX512 ? error_set(error, TS_ERROR_UNSUPPORTED, "no AVX-512") : TS_OK;
}

static void tune_for_avx512(arena *a, void *trials) {
  rig *r = rig_create(a, *(int64_t *)trials);
  r->options.target = "x86-64-v4";
  r->options.measurer = NULL;
  const ts_kernel_info *info = ts_module_kernel(rig_tune(r, matmul_program(a)), 0);
  assert_string_not_equal(info->trace, "");
  assert_false(info->checked);
}

TEST(without_trials_the_module_is_made_and_marked_unchecked) {
  assert_succeeds(tune_for_avx512, &(int64_t){TS_NO_TRIALS});
}

TEST(trials_are_refused_with_the_way_out) {
  assert_fails(tune_for_avx512, &(int64_t){5}, TS_ERROR_UNSUPPORTED,
               "no AVX-512; tune without timing, with --trials 0");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(without_trials_the_module_is_made_and_marked_unchecked),
      cmocka_unit_test(trials_are_refused_with_the_way_out),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
