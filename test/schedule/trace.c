/* Traces replay as they were written, and a primitive that would change the result refuses. */
#include "schedule/trace.h"
#include "support/building.h"
#include "support/testing.h"

#define HEADER "tensorsched-trace 1\n"

/* t0 = x, t1 = w, t2 = x + x, t3 = t2 @ w, and the output t4 = t3 * t2. */
static const program *example(arena *a) {
  static const float weights[8 * 8];
  ts_builder *b = ts_builder_create();
  ts_tensor x = ts_input(b, "x", TS_F32, SHAPE(10, 8));
  ts_tensor w = ts_constant(b, "w", TS_F32, SHAPE(8, 8), weights);
  ts_expr i = ts_axis(b, 10), j = ts_axis(b, 8);
  ts_tensor twice = TS_COMPUTE(b, ts_add(b, TS_AT(b, x, i, j), TS_AT(b, x, i, j)), i, j);
  ts_tensor product = ts_matmul(b, twice, w);
  ts_output(b, "y", TS_COMPUTE(b, ts_mul(b, TS_AT(b, product, i, j), TS_AT(b, twice, i, j)), i, j));
  return finish_in(a, b)->program;
}

static const char every_primitive[] = HEADER "decide t3.rows 3\n"
                                             "cache_read t3 t1  # t5\n"
                                             "inline t5\n"
                                             "cache_write t4  # t6\n"
                                             "rfactor t3 l2 3 1  # t7\n"
                                             "split t4 l0 3  # l2 l3\n"
                                             "reorder t4 l1 l3\n"
                                             "fuse t4 l2 l1  # l4\n"
                                             "parallel t4 l4\n"
                                             "unroll t4 l3\n"
                                             "compute_at t6 t4 l4\n"
                                             "vectorize t6 l1\n"
                                             "layout t1 d1/4 d0/1 d1/1\n"
                                             "space_rows t2 16\n"
                                             "prefetch t7 t1 t7 l0\n";

ARENA_TEST(a_replayed_trace_prints_as_it_was_read) {
  assert_string_equal(schedule_trace(trace_replay(a, example(a), every_primitive, NULL)),
                      every_primitive);
}

ARENA_TEST(blank_lines_comments_and_line_endings_change_nothing) {
  const char *typed =
      "# mine\r\n\r\n  tensorsched-trace  1 \r\n\tsplit\tt4 l0   3 # rows\r\nunroll t4 l3";
  assert_string_equal(schedule_trace(trace_replay(a, example(a), typed, NULL)),
                      HEADER "split t4 l0 3  # l2 l3\nunroll t4 l3\n");
}

TEST(a_fingerprint_follows_primitives_and_not_decisions) {
  uint64_t plain = trace_fingerprint(HEADER "split t4 l0 3\n");
  assert_true(plain == trace_fingerprint(HEADER "decide t4.rows 5\nsplit t4 l0 3\n"));
  assert_true(plain != trace_fingerprint(HEADER "split t4 l0 4\n"));
}

static void replay(arena *a, void *trace) { trace_replay(a, example(a), trace, NULL); }

typedef struct refusal {
  const char *trace, *words;
} refusal;

static void assert_refused(const refusal *cases, int count, ts_status status) {
  for (int i = 0; i < count; i++)
    assert_fails(replay, (void *)cases[i].trace, status, cases[i].words);
}

TEST(what_would_change_the_result_is_refused_with_a_reason) {
  static const refusal cases[] = {
      {HEADER "reorder t3 l2 l0\nparallel t3 l2",
       "line 3 of the trace: loop l2 of t3 is a reduction"},
      {HEADER "parallel t4 l1", "must be the outermost"},
      {HEADER "parallel t3 l0\ncompute_at t3 t4 l0", "outermost of a stage at the root"},
      {HEADER "vectorize t4 l0", "must be innermost"},
      {HEADER "vectorize t4 l1\nreorder t4 l1 l0", "must be innermost"},
      {HEADER "vectorize t4 l1\ncompute_at t3 t4 l1", "nothing computed at it"},
      {HEADER "fuse t3 l1 l2", "cannot be fused with a reduction"},
      {HEADER "fuse t3 l1 l0", "not directly inside"},
      {HEADER "inline t3", "is a reduction"},
      {HEADER "inline t4", "is an output"},
      {HEADER "compute_at t2 t3 l0", "t4 reads it outside that loop"},
      {HEADER "compute_at t3 t4 l0\ncompute_at t2 t4 l1", "t3 reads it outside that loop"},
      {HEADER "compute_at t3 t2 l0", "only be computed in a later stage"},
      {HEADER "compute_at t3 t4 l0\nsplit t4 l0 2", "has something computed at it"},
      {HEADER "split t3 l0 2\nrfactor t3 l2 2 1", "already scheduled"},
      {HEADER "rfactor t3 l0 2 1", "is not a reduction"},
      {HEADER "split t4 l0 2\nunroll t4 l0", "it was split or fused"},
      {HEADER "split t4 l0 0", "cannot be split by 0"},
      {HEADER "reorder t4 l0 l0", "named twice"},
      {HEADER "cache_read t4 t1", "does not read t1"},
      {HEADER "layout t0 d1/1 d0/1", "belongs to the caller"},
      {HEADER "layout t1 d0/1", "each dimension's divisors"},
      {HEADER "layout t1 d0/1 d1/1 d1/2 d1/3", "each dimension's divisors"},
      {HEADER "prefetch t3 t1 t4 l0", "a loop that it does not run in"},
      {HEADER "pipeline t3 l2 4294967298", "from 2 to 8 stages"},
      {HEADER "as_matmul t3 4294967296 1 1 1 0 l2", "the side is 0 or 1"},
      {HEADER "split t0 l0 2", "t0 is not a stage"},
      {HEADER "split t9 l0 2", "no tensor t9"},
  };
  assert_refused(cases, COUNT_OF(cases), TS_ERROR_INVALID);
}

TEST(malformed_lines_are_named) {
  static const refusal cases[] = {
      {HEADER "\nspilt t4 l0 2", "line 3 of the trace: there is no primitive \"spilt\""},
      {HEADER "split t4 l0", "expected an operand"},
      {HEADER "split t4 0 2", "such as l1"},
      {HEADER "split t4 l0 -2", "expected an operand"},
      {HEADER "split t4 l0 2 2", "unexpected \"2\""},
      {HEADER "split t4 l0 2.5", "unexpected \".5\""},
      {HEADER "split t4294967300 l0 2", "too large"},
      {HEADER "split t4 l0 99999999999999999999", "too large"},
      {HEADER "layout t1 d0/1 d1", "such as /1"},
  };
  assert_refused(cases, COUNT_OF(cases), TS_ERROR_INVALID);
}

TEST(other_files_and_newer_versions_are_refused_by_name) {
  static const refusal cases[] = {{"", "empty"},
                                  {"split t4 l0 2", "a trace starts with"},
                                  {"tensorsched-trace 2", "version 2"}};
  assert_refused(cases, COUNT_OF(cases), TS_ERROR_FORMAT);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_replayed_trace_prints_as_it_was_read),
      cmocka_unit_test(blank_lines_comments_and_line_endings_change_nothing),
      cmocka_unit_test(a_fingerprint_follows_primitives_and_not_decisions),
      cmocka_unit_test(what_would_change_the_result_is_refused_with_a_reason),
      cmocka_unit_test(malformed_lines_are_named),
      cmocka_unit_test(other_files_and_newer_versions_are_refused_by_name),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
