/* The judge with a measurer of the caller's. */
#include "measure/fixtures.h"

#include <math.h>
#include <string.h>

enum { CAPACITY = 3 };

/* The device takes a trial's time to beat for its orders, and runs no code. */
typedef enum order { COPY = 1, COPY_HALF, CHANGE_INPUT, LOSE_DEVICE, FORGET } order;

typedef struct fake_device {
  const ts_trial *queue[CAPACITY];
  int queued, most_queued, cancelled;
  ts_measurement report;
  int reports; /* for each trial */
  ts_status status;
} fake_device;

static const double samples[] = {3, 1, 2};

static fake_device working_device(void) {
  return (fake_device){.report = {TS_MEASUREMENT_SIZE, TS_MEASURED, samples, NULL, 3},
                       .reports = 1};
}

static void carry_out(const fake_device *d, const ts_trial *trial) {
  order what = (order)trial->best_seconds;
  size_t bytes = ts_module_output(trial->module, 0)->bytes;
  memcpy(trial->outputs[0], trial->inputs[0], what == COPY_HALF ? bytes / 2 : bytes);
  if (what == CHANGE_INPUT)
    *(float *)trial->inputs[0] += 1;
  char message[] = "unplugged";
  ts_measurement lost = {TS_MEASUREMENT_SIZE, TS_DEVICE_LOST, .message = message};
  for (int i = 0; i < d->reports; i++)
    ts_trial_finish(trial, what == LOSE_DEVICE ? &lost : &d->report);
  *(volatile char *)message = '\0';
}

static ts_status run_at_once(void *user, const ts_trial *trial, ts_error *error) {
  const fake_device *d = user;
  carry_out(d, trial);
  return d->status == TS_OK ? TS_OK : error_set(error, d->status, "on fire");
}

static ts_status enqueue(void *user, const ts_trial *trial, ts_error *error) {
  (void)error;
  fake_device *d = user;
  assert_true(d->queued < CAPACITY);
  d->queue[d->queued++] = trial;
  d->most_queued = d->queued > d->most_queued ? d->queued : d->most_queued;
  return TS_OK;
}

/* Finishes one trial, the latest that it has not forgotten. */
static ts_status finish_latest(void *user, double seconds, ts_error *error) {
  (void)seconds;
  fake_device *d = user;
  if (d->status != TS_OK)
    return error_set(error, d->status, "on fire");
  for (int i = d->queued - 1; i >= 0; i--) {
    if ((order)d->queue[i]->best_seconds == FORGET)
      continue;
    carry_out(d, d->queue[i]);
    d->queue[i] = d->queue[--d->queued];
    break;
  }
  return TS_OK;
}

/* Like many a real one, it reports the trial that it gives up. */
static void cancel(void *user, const ts_trial *trial) {
  fake_device *d = user;
  for (int i = 0; i < d->queued; i++)
    if (d->queue[i] == trial)
      d->queue[i] = d->queue[--d->queued];
  d->cancelled++;
  ts_trial_finish(trial, &d->report);
}

static ts_measurer in_background(fake_device *d) {
  return (ts_measurer){TS_MEASURER_SIZE, CAPACITY, d, enqueue, finish_latest, cancel};
}

static candidate *judge_orders(arena *a, ts_measurer m, const order *orders, int count) {
  candidate *batch = NEW_ARRAY(a, candidate, count);
  for (int i = 0; i < count; i++)
    batch[i] = (candidate){assemble(a, COPIES), orders[i], orders[i] == FORGET ? 0.05 : 0};
  judge *j = make_judge(a, (judge_options){.measurer = &m});
  judge_measure(a, reference_create(a, j, copy_program(a)), batch, count);
  return batch;
}

static void assert_outputs_are_judged(arena *a, ts_measurer m) {
  const order orders[] = {COPY, COPY_HALF, CHANGE_INPUT, LOSE_DEVICE, COPY};
  const candidate *batch = judge_orders(a, m, orders, COUNT_OF(orders));
  assert_outcome(&batch[1], TS_WRONG_RESULT, "\"y\"");
  assert_outcome(&batch[2], TS_WRONG_RESULT, "changed its input \"x\"");
  assert_outcome(&batch[3], TS_DEVICE_LOST, "unplugged");
  assert_true(batch[0].seconds == 2 && batch[4].seconds == 2);
  assert_memory_equal(batch[0].measurement.samples, samples, sizeof samples);
}

ARENA_TEST(the_outputs_that_a_measurer_leaves_are_judged) {
  fake_device d = working_device();
  assert_outputs_are_judged(a, (ts_measurer){TS_MEASURER_SIZE, .user = &d, .submit = run_at_once});
}

ARENA_TEST(a_background_measurer_is_kept_full_and_may_finish_in_any_order) {
  fake_device d = working_device();
  assert_outputs_are_judged(a, in_background(&d));
  assert_int_equal(d.most_queued, CAPACITY);
  assert_int_equal(d.cancelled, 0);
}

ARENA_TEST(a_trial_that_never_finishes_times_out_and_is_cancelled_once) {
  fake_device d = working_device();
  const candidate *batch = judge_orders(a, in_background(&d), (order[]){FORGET, COPY}, 2);
  assert_outcome(&batch[0], TS_TIMED_OUT, "in time");
  assert_outcome(&batch[1], TS_MEASURED, "");
  assert_int_equal(d.cancelled, 1);
}

static void judge_two(arena *a, void *measurer) {
  judge_orders(a, *(ts_measurer *)measurer, (order[]){COPY, COPY}, 2);
}

TEST(a_failing_poll_stops_the_judge_with_nothing_left_in_flight) {
  fake_device d = working_device();
  d.status = TS_ERROR_IO;
  ts_measurer m = in_background(&d);
  assert_fails(judge_two, &m, TS_ERROR_CALLBACK, "poll failed: on fire");
  assert_int_equal(d.cancelled, 2);
}

TEST(a_measurer_that_breaks_its_contract_is_told_how) {
  const ts_measurement good = working_device().report;
  const double not_a_time[] = {1, NAN};
  struct {
    fake_device device;
    const char *words;
  } cases[] = {
      {{.report = good, .reports = 0}, "must call ts_trial_finish"},
      {{.report = good, .reports = 2}, "twice"},
      {{.report = good, .reports = 1, .status = TS_ERROR_IO}, "submit failed: on fire"},
      {{.report = {0}, .reports = 1}, "struct_size"},
      {{.report = {TS_MEASUREMENT_SIZE}, .reports = 1}, "no samples"},
      {{.report = {TS_MEASUREMENT_SIZE, 99}, .reports = 1}, "unknown outcome 99"},
      {{.report = {TS_MEASUREMENT_SIZE, TS_MEASURED, not_a_time, NULL, 2}, .reports = 1},
       "sample 1"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    ts_measurer m = {TS_MEASURER_SIZE, .user = &cases[i].device, .submit = run_at_once};
    assert_fails(judge_two, &m, TS_ERROR_CALLBACK, cases[i].words);
  }
}

static ts_status run_module(void *arena, const ts_trial *trial, ts_error *error) {
  void *workspace = arena_alloc(arena, ts_module_workspace_size(trial->module, NULL), 1);
  ts_status status =
      ts_module_run(trial->module, trial->inputs, trial->outputs, workspace, NULL, error);
  ts_trial_finish(trial, (ts_measurement[]){working_device().report});
  return status;
}

ARENA_TEST(a_trials_module_has_the_kernels_weights) {
  const program *p = matmul_program(a, 7, 7);
  ts_measurer m = {TS_MEASURER_SIZE, .user = a, .submit = run_module};
  candidate c = {compile_plainly(a, p)};
  judge_measure(a, reference_create(a, make_judge(a, (judge_options){.measurer = &m}), p), &c, 1);
  assert_outcome(&c, TS_MEASURED, "");
}

ARENA_TEST(a_target_that_cannot_run_here_needs_a_measurer) {
  judge_options options = {.target = target_named(a, BASELINE_TARGET)};
  options.target.features |= (uint64_t)1 << 62;
  assert_int_equal(judge_check_target(make_judge(a, options), NULL), TS_ERROR_UNSUPPORTED);
  fake_device d = working_device();
  options.measurer = &(ts_measurer){TS_MEASURER_SIZE, .user = &d, .submit = run_at_once};
  judge *j = make_judge(a, options);
  assert_int_equal(judge_check_target(j, NULL), TS_OK);
  candidate pair[] = {{assemble(a, TRAPS), COPY}, {assemble(a, COPIES), COPY_HALF}};
  judge_check(a, reference_create(a, j, copy_program(a)), pair, COUNT_OF(pair));
  assert_outcome(&pair[0], TS_MEASURED, "");
  assert_outcome(&pair[1], TS_WRONG_RESULT, "");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_outputs_that_a_measurer_leaves_are_judged),
      cmocka_unit_test(a_background_measurer_is_kept_full_and_may_finish_in_any_order),
      cmocka_unit_test(a_trial_that_never_finishes_times_out_and_is_cancelled_once),
      cmocka_unit_test(a_failing_poll_stops_the_judge_with_nothing_left_in_flight),
      cmocka_unit_test(a_measurer_that_breaks_its_contract_is_told_how),
      cmocka_unit_test(a_trials_module_has_the_kernels_weights),
      cmocka_unit_test(a_target_that_cannot_run_here_needs_a_measurer),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
