/* The judge with its built-in measurer, on candidates that are right and that go wrong. */
#include "measure/fixtures.h"
#include "measure/reference.h"
#include "support/random_program.h"

#include <math.h>
#include <signal.h>
#include <sys/wait.h>

static reference *reference_of(arena *a, const program *p, judge_options options) {
  return reference_create(a, make_judge(a, options), p);
}

static candidate measure(arena *a, reference *r, const image *i) {
  candidate c = {.image = i};
  judge_measure(a, r, &c, 1);
  return c;
}

static void assert_timed(candidate c) {
  assert_outcome(&c, TS_MEASURED, "");
  assert_true(c.measurement.sample_count > 0 && c.seconds > 0);
}

static void judge_every_behaviour(arena *a, void *threads) {
  static const struct {
    behaviour what;
    ts_outcome outcome;
    const char *words;
  } cases[] = {
      {COPIES_HALF, TS_WRONG_RESULT, "501 of the 1001 elements of \"y\" are wrong"},
      {WRITES_INTO_SLACK, TS_WRONG_RESULT, "outside its output"},
      {WRITES_BEFORE_START, TS_WRONG_RESULT, "outside its output"},
      {WRITES_FAR_PAST_END, TS_CRASHED, "touched memory outside its buffers"},
      {WRITES_INPUT, TS_WRONG_RESULT, "wrote to an input"},
      {COPIES_WORKSPACE, TS_WRONG_RESULT, "holds poison"},
      {OVERRUNS_WORKSPACE, TS_WRONG_RESULT, "outside its workspace"},
      {TRAPS, TS_CRASHED, "signal 4"},
      {SPINS, TS_TIMED_OUT, "no answer"},
  };
  reference *r = reference_of(a, copy_program(a), (judge_options){.threads = *(int *)threads});
  for (int i = 0; i < COUNT_OF(cases); i++) {
    /* The right one comes first too, and leaves a right output for the wrong one to inherit. */
    candidate batch[] = {{assemble(a, COPIES)},
                         {assemble(a, cases[i].what), 0, cases[i].what == SPINS ? 0.2 : 0},
                         {assemble(a, COPIES)}};
    judge_measure(a, r, batch, COUNT_OF(batch));
    assert_timed(batch[0]);
    assert_outcome(&batch[1], cases[i].outcome, cases[i].words);
    assert_timed(batch[2]);
  }
}

TEST(each_fault_of_a_candidate_is_recorded_and_the_next_trial_works) {
  for (int threads = 1; threads <= 2; threads++)
    assert_succeeds(judge_every_behaviour, &threads);
  assert_no_children();
}

ARENA_TEST(a_killed_runner_is_replaced_and_gets_its_kernel_again) {
  reference *r = reference_of(a, copy_program(a), (judge_options){0});
  assert_timed(measure(a, r, assemble(a, COPIES)));
  pid_t killed = r->judge->runner->pid;
  assert_int_equal(kill(killed, SIGKILL), 0);
  assert_int_equal(waitid(P_PID, (id_t)killed, &(siginfo_t){0}, WEXITED | WNOWAIT), 0);
  assert_timed(measure(a, r, assemble(a, COPIES)));
}

ARENA_TEST(an_image_that_asks_for_too_much_or_is_of_another_kernel_is_not_run) {
  reference *r = reference_of(a, copy_program(a), (judge_options){0});
  image *greedy = assemble(a, COPIES), *foreign = assemble(a, COPIES);
  greedy->shared_bytes = MAX_AREA_BYTES;
  foreign->parameter_count = 1;
  candidate batch[] = {{greedy}, {foreign}, {assemble(a, COPIES)}};
  judge_measure(a, r, batch, COUNT_OF(batch));
  assert_outcome(&batch[0], TS_OUT_OF_RESOURCES, "cannot map");
  assert_outcome(&batch[1], TS_REFUSED, "not of this kernel");
  assert_timed(batch[2]);
}

ARENA_TEST(a_check_takes_no_samples_and_a_comparison_keeps_those_of_every_round) {
  enum { ROUNDS = 40 };
  reference *r = reference_of(a, copy_program(a), (judge_options){0});
  candidate pair[] = {{assemble(a, COPIES)}, {assemble(a, COPIES_HALF)}};
  judge_check(a, r, pair, COUNT_OF(pair));
  assert_outcome(&pair[0], TS_MEASURED, "");
  assert_int_equal(pair[0].measurement.sample_count, 0);
  assert_outcome(&pair[1], TS_WRONG_RESULT, "");
  judge_compare(a, r, pair, COUNT_OF(pair), ROUNDS);
  assert_timed(pair[0]);
  assert_true(pair[0].measurement.sample_count >= ROUNDS);
  assert_outcome(&pair[1], TS_WRONG_RESULT, "");
}

ARENA_TEST(a_clear_loser_gets_one_sample) {
  candidate loser = {assemble(a, COPIES), .best_seconds = 1e-15};
  judge_measure(a, reference_of(a, copy_program(a), (judge_options){0}), &loser, 1);
  assert_int_equal(loser.measurement.sample_count, 1);
}

ARENA_TEST(one_dropped_term_among_4608_is_wrong_wherever_the_weights_are) {
  const program *p = matmul_program(a, 4608, 4608);
  const image *whole = compile_plainly(a, p);
  const image *short_of_one = compile_plainly(a, matmul_program(a, 4608, 4607));
  target host = target_named(a, "host");
  const int64_t model_bytes[] = {0, host.cache_bytes[1], INT64_MAX};
  for (int i = 0; i < COUNT_OF(model_bytes); i++) {
    reference *r =
        reference_of(a, p, (judge_options){.threads = 2, .cold_weight_bytes = model_bytes[i]});
    assert_timed(measure(a, r, whole));
    candidate wrong = measure(a, r, short_of_one);
    assert_outcome(&wrong, TS_WRONG_RESULT, "\"y\"");
  }
}

ARENA_TEST(constants_are_packed_in_each_candidates_own_layout) {
  const program *p = matmul_program(a, 6, 6);
  reference *r = reference_of(a, p, (judge_options){0});
  /* The code reads row-major weights, which some of these layouts are, and some are not. */
  static const digit same[] = {{0, 1, 6}, {1, 1, 5}}, split[] = {{0, 2, 3}, {0, 1, 2}, {1, 1, 5}};
  static const digit transposed[] = {{1, 1, 5}, {0, 1, 6}};
  const layout tried[] = {{2, same},  {2, transposed}, {2, same},
                          {3, split}, {2, same},       {2, transposed}};
  image i = *compile_plainly(a, p);
  for (int n = 0; n < COUNT_OF(tried); n++) {
    i.layouts = (layout[]){{0}, tried[n], {0}};
    candidate c = measure(a, r, &i);
    assert_outcome(&c, tried[n].digits == transposed ? TS_WRONG_RESULT : TS_MEASURED, "");
  }
}

ARENA_TEST(inputs_are_chosen_to_keep_logarithms_finite_and_indices_in_range) {
  ts_builder *b = ts_builder_create();
  ts_tensor x = ts_input(b, "x", TS_F32, SHAPE(1000)), at = ts_input(b, "at", TS_I64, SHAPE(64));
  ts_expr i = ts_axis(b, 64);
  ts_output(b, "y", TS_COMPUTE(b, ts_unary(b, TS_LOG, TS_AT(b, x, TS_AT(b, at, i))), i));
  const reference *r = reference_of(a, finish_in(a, b)->program, (judge_options){0});
  const float *values = r->kernel.values[0].data;
  const int64_t *indices = r->kernel.values[1].data;
  int64_t highest = 0;
  for (int n = 0; n < 64; n++) {
    assert_in_range(indices[n], 0, 999);
    assert_true(isfinite(logf(values[indices[n]])));
    highest = indices[n] > highest ? indices[n] : highest;
  }
  assert_true(highest > 500);
}

ARENA_TEST(empty_tensors_are_judged_too) {
  const program *p = matmul_program(a, 0, 0);
  assert_timed(measure(a, reference_of(a, p, (judge_options){0}), compile_plainly(a, p)));
}

ARENA_TEST(random_programs_get_references_that_accept_their_own_code) {
  judge *j = make_judge(a, (judge_options){0});
  for (uint64_t seed = 1; seed <= 20; seed++) {
    const program *p = random_program(a, &(random_state){seed});
    compilation job = {.program = p, .target = &j->options.target};
    compile_all(a, j->options.compilers, &job, 1);
    assert_int_equal(job.outcome, TS_MEASURED);
    candidate c = {&job.image};
    judge_check(a, reference_create(a, j, p), &c, 1);
    if (c.measurement.outcome != TS_MEASURED)
      fail_msg("seed %d: %s", (int)seed, c.measurement.message);
  }
}

static bool is_set(void *flag) { return *(bool *)flag; }
static bool on_tenth_ask(void *asks) { return ++*(int *)asks == 10; }

ARENA_TEST(a_cancelled_reference_is_null) {
  judge_options options = {.helpers = {.cancelled = is_set, .user = &(bool){true}}};
  assert_null(reference_of(a, copy_program(a), options));
}

ARENA_TEST(a_candidate_that_hangs_is_cancelled_with_those_behind_it) {
  int asks = 10;
  judge_options options = {.helpers = {.cancelled = on_tenth_ask, .user = &asks}};
  reference *r = reference_of(a, copy_program(a), options);
  candidate batch[] = {{assemble(a, SPINS), .timeout_seconds = 500}, {assemble(a, COPIES)}};
  asks = 0;
  judge_measure(a, r, batch, COUNT_OF(batch));
  assert_outcome(&batch[0], TS_CANCELLED, "");
  assert_outcome(&batch[1], TS_CANCELLED, "");
  assert_timed(measure(a, r, assemble(a, COPIES)));
}

ARENA_TEST(a_reference_that_made_room_for_another_is_computed_again) {
  judge *j = make_judge(a, (judge_options){.reference_bytes = 1});
  const program *whole = matmul_program(a, 40, 40);
  reference *product = reference_create(a, j, whole);
  reference *copy = reference_create(a, j, copy_program(a));
  assert_int_equal(product->held_bytes, 0);
  for (int turn = 0; turn < 2; turn++) {
    /* A wrong candidate ends the runner, so the next one needs the buffers themselves. */
    candidate wrong = measure(a, product, compile_plainly(a, matmul_program(a, 40, 39)));
    assert_outcome(&wrong, TS_WRONG_RESULT, "are wrong");
    assert_timed(measure(a, product, compile_plainly(a, whole)));
    assert_int_equal(copy->held_bytes, 0);
    assert_timed(measure(a, copy, assemble(a, COPIES)));
    assert_int_equal(j->held_bytes, sizeof(float[3][COPY_ELEMENTS]));
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_fault_of_a_candidate_is_recorded_and_the_next_trial_works),
      cmocka_unit_test(a_killed_runner_is_replaced_and_gets_its_kernel_again),
      cmocka_unit_test(an_image_that_asks_for_too_much_or_is_of_another_kernel_is_not_run),
      cmocka_unit_test(a_check_takes_no_samples_and_a_comparison_keeps_those_of_every_round),
      cmocka_unit_test(a_clear_loser_gets_one_sample),
      cmocka_unit_test(one_dropped_term_among_4608_is_wrong_wherever_the_weights_are),
      cmocka_unit_test(constants_are_packed_in_each_candidates_own_layout),
      cmocka_unit_test(inputs_are_chosen_to_keep_logarithms_finite_and_indices_in_range),
      cmocka_unit_test(empty_tensors_are_judged_too),
      cmocka_unit_test(random_programs_get_references_that_accept_their_own_code),
      cmocka_unit_test(a_reference_that_made_room_for_another_is_computed_again),
      cmocka_unit_test(a_cancelled_reference_is_null),
      cmocka_unit_test(a_candidate_that_hangs_is_cancelled_with_those_behind_it),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
