/* The GPU runner, on candidates that are right and that go wrong: over a fake driver, in the
 * emulator, and on this machine's GPU if it has one. */
#include "base/file.h"
#include "measure/fixtures.h"
#include "runtime/cuda/driver.h"
#include "runtime/ptx.h"

#include <stdio.h>
#include <string.h>

#define COPY "ld.global.f32 %f0, [%rd0];\nst.global.f32 [%rd1], %f0;\n"

/* For copy_program: x is in %rd0, y in %rd1, and `shared` in %rd2. */
static image *candidate_of(arena *a, const char *body) {
  _Static_assert(COPY_ELEMENTS == 11 * 91, "the grid does not cover the tensor");
  return ptx_image(a, 2, 11, 91, sizeof(float), (const char *[]){body, NULL});
}

/* tools/pack-gpu moves this test, so it finds the rest of the build from where it is. */
static const char *in_build(arena *a, const char *path) {
  const char *runner = helper_find(a, &(helper_options){0}, RUNNER_NAME);
  return arena_format(a, "%.*s/../%s", (int)(strrchr(runner, '/') - runner), runner, path);
}

static runner_pool *fake_pool(arena *a, const char *variables) {
  const char *command =
      arena_format(a, "%s LD_LIBRARY_PATH='%s':$LD_LIBRARY_PATH exec '%s' --cuda", variables,
                   in_build(a, "test/runtime"), in_build(a, "tools/" RUNNER_NAME));
  return pool_open(a, &(helper_options){0}, &command, 1);
}

static compiler_pool *compilers(arena *a) {
  return compiler_pool_create(a, &(helper_options){0}, 1);
}

static reference *reference_on(arena *a, runner_pool *pool, const program *p, int64_t weights) {
  judge_options options = {.compilers = compilers(a),
                           .target = target_named(a, "cuda-sm80"),
                           .cold_weight_bytes = weights,
                           .runners = pool};
  return reference_create(a, judge_create(a, &options), p);
}

static void assert_timed(const candidate *c) {
  assert_outcome(c, TS_MEASURED, "");
  assert_true(c->measurement.sample_count > 0 && c->seconds > 0);
}

typedef struct misbehaviour {
  const char *body;
  ts_outcome outcome;
  const char *words;
} misbehaviour;

/* The right one leaves a right output for the next wrong one to inherit. */
static void judge_between_right_ones(arena *a, runner_pool *pool, const misbehaviour *cases) {
  reference *r = reference_on(a, pool, copy_program(a), 0);
  for (const misbehaviour *m = cases; m->body; m++) {
    candidate batch[] = {{candidate_of(a, m->body)}, {candidate_of(a, COPY)}};
    (pool->device->emulated ? judge_check : judge_measure)(a, r, batch, COUNT_OF(batch));
    assert_outcome(&batch[0], m->outcome, m->words);
    assert_outcome(&batch[1], TS_MEASURED, "");
    if (!pool->device->emulated)
      assert_timed(&batch[1]);
  }
  assert_int_equal(pool->members->failures, 0);
}

static const misbehaviour on_a_gpu[] = {
    {"trap;", TS_CRASHED, "(CUDA error 7"},
    {"", TS_WRONG_RESULT, "holds poison"},
    {"ld.global.f32 %f0, [%rd2];\nst.global.f32 [%rd1], %f0;", TS_WRONG_RESULT, "holds poison"},
    {"ld.global.f32 %f0, [%rd0+4004];\nst.global.f32 [%rd1], %f0;", TS_WRONG_RESULT, "wrong"},
    {COPY "st.global.f32 [%rd1+4004], %f0;", TS_WRONG_RESULT, "outside its output \"y\""},
    {COPY "st.global.f32 [%rd1+-60000], %f0;", TS_WRONG_RESULT, "outside its output \"y\""},
    {COPY "st.global.f32 [%rd2+4], %f0;", TS_WRONG_RESULT, "outside its workspace"},
    {COPY "neg.f32 %f0, %f0;\nst.global.f32 [%rd0], %f0;", TS_WRONG_RESULT, "wrote to an input"},
    {COPY "st.global.f32 [%rd0+4004], %f0;", TS_WRONG_RESULT, "wrote to an input"},
    {"frobnicate %f0;", TS_REFUSED, "frobnicate"},
    {0},
};

ARENA_TEST(every_misbehaviour_has_its_outcome_and_the_next_candidate_is_timed) {
  judge_between_right_ones(a, fake_pool(a, ""), on_a_gpu);
}

static void open_real_gpu(arena *a, void *pool) {
  *(runner_pool **)pool = pool_open_gpu(a, NULL, false);
}

static void judge_on_real_gpu(arena *a, void *error) {
  runner_pool *pool;
  if (arena_try(a, open_real_gpu, &pool, error) == TS_OK)
    judge_between_right_ones(a, pool, on_a_gpu);
}

TEST(so_it_is_on_a_real_gpu) {
  ts_error error = {0};
  assert_succeeds(judge_on_real_gpu, &error);
  if (error.status == TS_OK)
    return;
  assert_int_equal(error.status, TS_ERROR_UNSUPPORTED);
  assert_contains(error.message, "--emulate");
  skip();
}

ARENA_TEST(the_emulator_reports_stray_accesses_and_never_times) {
  static const misbehaviour cases[] = {
      {"ld.global.f32 %f1, [%rd0+4];\n" COPY, TS_CRASHED, "phase0"},
      {"trap;", TS_CRASHED, "reaches a trap"},
      {"", TS_WRONG_RESULT, "holds poison"},
      {0},
  };
  runner_pool *pool = pool_open_gpu(a, NULL, true);
  assert_true(pool->device->emulated && !pool_size(pool, true));
  judge_between_right_ones(a, pool, cases);
}

ARENA_TEST(a_kernel_past_a_limit_is_out_of_resources) {
  image *i = candidate_of(a, COPY);
  ((image_phase *)i->phases)->block_bytes = 1 << 20;
  candidate c = {i};
  judge_measure(a, reference_on(a, fake_pool(a, ""), copy_program(a), 0), &c, 1);
  assert_outcome(&c, TS_OUT_OF_RESOURCES, "1048576 bytes of shared memory");
}

ARENA_TEST(a_failing_driver_is_a_lost_device_and_its_runner_is_replaced) {
  runner_pool *pool = fake_pool(a, "FAKE_CUDA_FAILS='cuModuleLoadDataEx 999 2'");
  candidate batch[] = {{candidate_of(a, COPY)}, {candidate_of(a, COPY)}, {candidate_of(a, COPY)}};
  pid_t first = pool->members->process->pid;
  judge_measure(a, reference_on(a, pool, copy_program(a), 0), batch, COUNT_OF(batch));
  assert_timed(&batch[0]);
  assert_outcome(&batch[1], TS_DEVICE_LOST, "CUDA error 999");
  assert_timed(&batch[2]);
  assert_int_not_equal(pool->members->process->pid, first);
}

static int count_lines(const char *text, const char *line) {
  int count = 0;
  for (; (text = strstr(text, line)); text++)
    count++;
  return count;
}

/* Counts the fills of twice the fake GPU's L2, in a trial of a product with these weights around.
 */
static int count_flushes(arena *a, int64_t weights, candidate *c) {
  const char *path = in_build(a, "test/gpu-calls.log");
  (void)remove(path);
  runner_pool *pool = fake_pool(
      a, arena_format(a, "FAKE_CUDA_DEVICE='%d 500000' FAKE_CUDA_LOG='%s'", DEVICE_L2_BYTES, path));
  const program *p = matmul_program(a, 8, 8);
  target gpu = target_named(a, "cuda-sm80");
  compilation job = {p, NULL, &gpu};
  compile_all(a, compilers(a), &job, 1);
  assert_int_equal(job.outcome, TS_MEASURED);
  *c = (candidate){&job.image};
  judge_measure(a, reference_on(a, pool, p, weights), c, 1);
  assert_timed(c);
  size_t size;
  const char *log = file_read(a, path, &size);
  log = arena_format(a, "%.*s", (int)size, log);
  assert_int_equal(count_lines(log, "cuEventElapsedTime"), c->measurement.sample_count);
  return count_lines(log, " 0 1000000\n");
}

ARENA_TEST(the_l2_is_flushed_before_each_sample_only_if_the_weights_do_not_fit) {
  candidate c;
  assert_int_equal(count_flushes(a, 10 << 20, &c), 0);
  int flushes = count_flushes(a, 100 << 20, &c);
  assert_true(flushes >= (int)c.measurement.sample_count);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_misbehaviour_has_its_outcome_and_the_next_candidate_is_timed),
      cmocka_unit_test(so_it_is_on_a_real_gpu),
      cmocka_unit_test(the_emulator_reports_stray_accesses_and_never_times),
      cmocka_unit_test(a_kernel_past_a_limit_is_out_of_resources),
      cmocka_unit_test(a_failing_driver_is_a_lost_device_and_its_runner_is_replaced),
      cmocka_unit_test(the_l2_is_flushed_before_each_sample_only_if_the_weights_do_not_fit),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
