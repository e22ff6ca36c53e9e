/* Targets, against the compiler's own view of the CPU. */
#include "target/target.h"

#include "support/testing.h"

#include <sched.h>
#include <sys/auxv.h>

static target find(const char *name) {
  target t;
  assert_int_equal(target_find(name, &t, NULL), TS_OK);
  return t;
}

TEST(the_host_has_the_features_and_vectors_that_the_compiler_sees) {
  target host = find("host");
#ifdef __x86_64__
  bool avx = __builtin_cpu_supports("avx");
  bool avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  assert_int_equal(!(host.features & FEATURE_AVX2), !__builtin_cpu_supports("avx2"));
  assert_int_equal(!(host.features & FEATURE_FMA), !__builtin_cpu_supports("fma"));
  assert_int_equal(!(host.features & FEATURE_AVX512), !avx512);
  assert_int_equal(host.vector_bytes, avx512 ? 64 : avx ? 32 : 16);
  assert_int_equal(host.vector_registers, avx512 ? 32 : 16);
#else
  assert_int_equal(!(host.features & FEATURE_SVE), !(getauxval(AT_HWCAP) & HWCAP_SVE));
  assert_int_equal(host.vector_registers, 32);
#endif
  assert_in_range(host.cache_bytes[0], 8 << 10, host.cache_bytes[1]);
  assert_int_equal(target_check_host(host.architecture, host.features, NULL), TS_OK);
}

TEST(a_process_confined_to_one_cpu_has_one_core) {
  cpu_set_t usual, one;
  assert_int_equal(sched_getaffinity(0, sizeof usual, &usual), 0);
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
  int cores = find("host").cores;
  assert_int_equal(sched_setaffinity(0, sizeof usual, &usual), 0);
  assert_int_equal(cores, 1);
}

TEST(each_level_has_its_own_vectors) {
  assert_int_equal(find("x86-64").features, 0);
  assert_int_equal(find("x86-64-v2").vector_bytes, 16);
  assert_int_equal(find("x86-64-v3").vector_bytes, 32);
  assert_int_equal(find("x86-64-v3").vector_registers, 16);
  assert_int_equal(find("x86-64-v4").vector_bytes, 64);
  assert_int_equal(find("x86-64-v4").vector_registers, 32);
}

TEST(other_names_are_refused_with_the_choices) {
  target t;
  ts_error error = {0};
  assert_int_equal(target_find("pentium", &t, &error), TS_ERROR_INVALID);
  assert_contains(error.message, "x86-64-v3");
}

TEST(an_unknown_feature_or_architecture_is_refused) {
  assert_int_equal(target_check_host(HOST_ARCHITECTURE, 1ULL << 60, NULL), TS_ERROR_UNSUPPORTED);
  assert_int_equal(target_check_host(ARCHITECTURE_CUDA + 1, 0, NULL), TS_ERROR_UNSUPPORTED);
}

ARENA_TEST(a_target_reads_back_as_written) {
  target t = find("x86-64-v4");
  writer w = {.arena = a};
  target_write(&w, &t);
  target back = target_read(&(reader){a, "target", (const uint8_t *)w.data, w.size});
  assert_string_equal(back.name, t.name);
  assert_int_equal(back.architecture, t.architecture);
  assert_int_equal(back.features, t.features);
  assert_int_equal(back.vector_bytes, t.vector_bytes);
  assert_int_equal(back.vector_registers, t.vector_registers);
  assert_int_equal(back.cores, t.cores);
  assert_memory_equal(back.cache_bytes, t.cache_bytes, sizeof t.cache_bytes);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_host_has_the_features_and_vectors_that_the_compiler_sees),
      cmocka_unit_test(a_process_confined_to_one_cpu_has_one_core),
      cmocka_unit_test(each_level_has_its_own_vectors),
      cmocka_unit_test(other_names_are_refused_with_the_choices),
      cmocka_unit_test(an_unknown_feature_or_architecture_is_refused),
      cmocka_unit_test(a_target_reads_back_as_written),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
