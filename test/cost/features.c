/* The features and the analytic estimate, on schedules whose counts can be worked out by hand. */
#include "matmuls.h"
#include "search/space.h"
#include "support/building.h"
#include "support/random_program.h"
#include "support/testing.h"

#include <math.h>

#define TRACE "tensorsched-trace 1\n"
#define VECTORS TRACE "reorder t2 l0 l2 l1\nvectorize t2 l1\n"
#define TILE(rows, columns)                                                                        \
  TRACE "split t2 l0 " #rows "\nsplit t2 l1 " #columns "\nreorder t2 l3 l5 l2 l4 l6\n"             \
        "parallel t2 l3\nunroll t2 l4\nvectorize t2 l6\n"
#define PACKED "layout t1 d1/32 d0/1 d1/1\n"

enum { RESULT, LEFT, RIGHT };

static const ts_candidate *on_threads(arena *a, const program *p, const char *trace, int threads) {
  target t = target_named(a, "x86-64-v4");
  t.cache_bytes[0] = 32 << 10;
  t.cache_bytes[1] = 1 << 20;
  return candidate_describe(a, p, trace, &t, threads, true);
}

static const ts_candidate *describe(arena *a, const program *p, const char *trace) {
  return on_threads(a, p, trace, 1);
}

static float of_access(const ts_candidate *c, int access, int feature) {
  return heaviest(c, WORK_ACCESSES + access * ACCESS_FEATURES + feature);
}

static double unscaled(float feature) { return exp2f(feature) - 1; }

#define assert_near(value, expected) assert_float_equal(value, expected, 0.01 * (expected))

ARENA_TEST(the_prior_ranks_scalar_vector_and_tiled_products) {
  const program *p = matmul(a, 192, 192, 192);
  double scalar = describe(a, p, TRACE)->prior_seconds;
  double vector = describe(a, p, VECTORS)->prior_seconds;
  double tiled = describe(a, p, TILE(6, 32) PACKED)->prior_seconds;
  assert_true(scalar > 8 * vector);
  assert_true(vector > 1.5 * tiled);
  double gigaflops = 2e-9 * 192 * 192 * 192 / tiled;
  assert_in_range(gigaflops, 60, 170);
}

ARENA_TEST(a_register_tile_shows_in_its_counts) {
  const ts_candidate *c = describe(a, matmul(a, 60, 64, 100), TILE(6, 32) PACKED);
  assert_near(unscaled(heaviest(c, WORK_LANES)), 16);
  assert_near(unscaled(heaviest(c, WORK_VECTORS)), 2);
  assert_near(unscaled(heaviest(c, WORK_UNROLL)), 6);
  assert_near(unscaled(heaviest(c, WORK_RESIDENCE)), 100);
  assert_near(heaviest(c, WORK_REGISTERS), 12.0 / 32);
  assert_near(heaviest(c, WORK_ARITHMETIC), 1);
  assert_near(unscaled(of_access(c, LEFT, ACCESS_TILE_REUSE)), 2);
  assert_near(unscaled(of_access(c, RIGHT, ACCESS_TILE_REUSE)), 6);
  assert_near(unscaled(of_access(c, RIGHT, ACCESS_LOOP_BYTES)), 100 * 32 * 4);
}

ARENA_TEST(remainders_leave_lanes_and_rows_unused) {
  const ts_candidate *c = describe(a, matmul(a, 8, 40, 100), TILE(6, 32));
  assert_near(heaviest(c, WORK_LANE_USE), 40.0 / 48);
  assert_near(heaviest(c, WORK_FULLNESS), 8.0 / 12 * 3 / 4);
}

ARENA_TEST(a_tile_beyond_the_registers_is_slower) {
  const program *p = matmul(a, 192, 192, 192);
  assert_true(describe(a, p, TILE(16, 64))->prior_seconds >
              1.3 * describe(a, p, TILE(6, 64))->prior_seconds);
}

ARENA_TEST(vectors_across_rows_are_strided_and_slow) {
  const program *p = matmul(a, 80, 80, 80);
  const ts_candidate *along = describe(a, p, VECTORS);
  const ts_candidate *across = describe(a, p, TRACE "reorder t2 l1 l2 l0\nvectorize t2 l0\n");
  assert_true(of_access(along, LEFT, ACCESS_STRIDE) < of_access(along, RIGHT, ACCESS_STRIDE));
  assert_true(of_access(across, LEFT, ACCESS_STRIDE) > of_access(along, RIGHT, ACCESS_STRIDE));
  assert_true(across->prior_seconds > 4 * along->prior_seconds);
}

/* The weights take 256 KiB, and each of the 10 rows of tiles reads them all. */
ARENA_TEST(an_operand_is_reloaded_only_into_a_cache_that_cannot_hold_it) {
  const ts_candidate *c = describe(a, matmul(a, 60, 256, 256), TILE(6, 32) PACKED);
  assert_near(unscaled(of_access(c, RIGHT, ACCESS_NEAR_RELOADS)), 10);
  assert_near(unscaled(of_access(c, RIGHT, ACCESS_FAR_RELOADS)), 1);
}

ARENA_TEST(prefetching_hides_the_wait_for_cold_weights) {
  const program *p = matmul(a, 24, 512, 512);
  const ts_candidate *waits = describe(a, p, TILE(12, 32) PACKED);
  const ts_candidate *ahead = describe(a, p, TILE(12, 32) PACKED "prefetch t2 t1 t2 l5\n");
  assert_true(of_access(ahead, RIGHT, ACCESS_FLAGS) == of_access(waits, RIGHT, ACCESS_FLAGS) + 2);
  assert_true(ahead->prior_seconds < 0.9 * waits->prior_seconds);
}

ARENA_TEST(three_tasks_keep_two_threads_for_two_turns) {
  const program *p = matmul(a, 18, 256, 256);
  const ts_candidate *one = describe(a, p, TILE(6, 32)), *two = on_threads(a, p, TILE(6, 32), 2);
  assert_near(heaviest(two, WORK_BALANCE), 0.75);
  assert_in_range(100 * two->prior_seconds / one->prior_seconds, 66, 90);
  assert_true(one->kernel != two->kernel);
  assert_true(one->kernel == describe(a, p, VECTORS)->kernel);
}

ARENA_TEST(a_copy_for_each_task_shows_as_scratch) {
  const ts_candidate *c =
      describe(a, matmul(a, 60, 64, 100), TILE(6, 32) "cache_read t2 t0\ncompute_at t3 t2 l3\n");
  assert_near(unscaled(c->features[KERNEL_SCRATCH_BYTES]), 6 * 100 * 4);
  assert_true(c->features[KERNEL_SHARED_BYTES] == 0);
}

static void describe_bad_trace(arena *a, void *data) {
  (void)data;
  describe(a, matmul(a, 4, 4, 4), TRACE "unroll t2 l9\n");
}

TEST(a_bad_trace_is_refused) { assert_fails(describe_bad_trace, NULL, TS_ERROR_INVALID, "l9"); }

static void describe_random_program(arena *a, void *data) {
  uint64_t seed = *(const uint64_t *)data;
  const program *p = random_program(a, &(random_state){seed});
  const ts_space *space = space_create(a, p, &(setting){target_named(a, "x86-64-v4"), 2});
  const ts_candidate *c =
      on_threads(a, p, seed % 4 ? space_trace(a, space, space->start) : NULL, 2);
  bool finite = isfinite(c->prior_seconds) && c->prior_seconds > 0;
  for (uint32_t i = 0; i < c->feature_count; i++)
    finite &= isfinite(c->features[i]) && c->features[i] >= 0;
  if (!finite)
    fail_msg("seed %d, with the trace\n%s", (int)seed, c->trace);
}

TEST(any_program_has_finite_features_and_a_positive_estimate) {
  for (uint64_t seed = 0; seed < 400; seed++)
    assert_succeeds(describe_random_program, &seed);
}

/* It is padded with a value that is read, as codes are with their zero point. */
static const ts_candidate *describe_copy(arena *a, int64_t border) {
  enum { SIDE = 60, DEPTH = 64 };
  ts_builder *b = ts_builder_create();
  ts_tensor image = ts_input(b, "x", TS_F32, SHAPE(SIDE, SIDE, DEPTH));
  ts_expr at[2], inside = 0;
  for (int d = 0; d < 2; d++) {
    at[d] = ts_axis(b, SIDE + border);
    ts_expr before = ts_binary(b, TS_LT, at[d], ts_int(b, TS_I64, SIDE));
    inside = d ? ts_binary(b, TS_AND, inside, before) : before;
  }
  ts_expr c = ts_axis(b, DEPTH / 2), sum = ts_float(b, TS_F32, 0);
  ts_tensor fill = ts_input(b, "fill", TS_F32, SHAPE(DEPTH / 2));
  for (int half = 0; half < 2; half++) {
    ts_expr channel = ts_add(b, c, ts_int(b, TS_I64, half * DEPTH / 2));
    sum = ts_add(b, sum,
                 ts_select(b, inside, TS_AT(b, image, at[0], at[1], channel), TS_AT(b, fill, c)));
  }
  ts_output(b, "y", TS_COMPUTE(b, sum, at[0], at[1], c));
  return describe(a, finish_in(a, b)->program, TRACE "vectorize t2 l2\n");
}

ARENA_TEST(a_border_costs_what_it_covers) {
  const ts_candidate *padded = describe_copy(a, 2);
  assert_true(padded->features[KERNEL_STATEMENTS] == 3);
  assert_true(padded->prior_seconds < 1.2 * describe_copy(a, 0)->prior_seconds);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_prior_ranks_scalar_vector_and_tiled_products),
      cmocka_unit_test(a_register_tile_shows_in_its_counts),
      cmocka_unit_test(remainders_leave_lanes_and_rows_unused),
      cmocka_unit_test(a_tile_beyond_the_registers_is_slower),
      cmocka_unit_test(vectors_across_rows_are_strided_and_slow),
      cmocka_unit_test(an_operand_is_reloaded_only_into_a_cache_that_cannot_hold_it),
      cmocka_unit_test(prefetching_hides_the_wait_for_cold_weights),
      cmocka_unit_test(three_tasks_keep_two_threads_for_two_turns),
      cmocka_unit_test(a_copy_for_each_task_shows_as_scratch),
      cmocka_unit_test(a_border_costs_what_it_covers),
      cmocka_unit_test(a_bad_trace_is_refused),
      cmocka_unit_test(any_program_has_finite_features_and_a_positive_estimate),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
