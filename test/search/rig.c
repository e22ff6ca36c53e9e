/* Tunes small programs with the real compiler, under a measurer whose times follow a script. */
#include "search/rig.h"

#include "base/random.h"
#include "runtime/module.h"
#include "search/composed.h"
#include "support/building.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum { ROWS = 18 };

static uint64_t code_of(const ts_module *module, int launch) {
  const module_parts *parts = module_parts_of(module);
  const image *code = &parts->images[parts->launches[launch].image];
  uint64_t tasks = 0;
  for (int i = 0; i < code->phase_count; i++)
    tasks = mix64(tasks + (uint64_t)code->phases[i].tasks);
  return XXH3_64bits_withSeed(code->code, code->code_size, tasks);
}

static submission note_submission(rig *r, const ts_trial *trial) {
  uint64_t hash = code_of(trial->module, 0);
  int count = r->codes.count, code = key_set_add(&r->codes, &hash);
  if (code == count)
    PUSH(r->arena, r->seen, count,
         (submission){code, -1, ts_module_output(trial->module, 0)->bytes,
                      1 + random_unit(&(random_state){hash})});
  r->seen[code].earlier++;
  r->submissions++;
  return r->seen[code];
}

static ts_status run_trial(void *user, const ts_trial *trial, ts_error *error) {
  rig *r = user;
  submission s = note_submission(r, trial);
  verdict v = r->script(r, s);
  void *workspace = malloc(ts_module_workspace_size(trial->module, NULL));
  void *output = malloc(s.output_bytes);
  ts_status status = ts_module_run(trial->module, trial->inputs, &output, workspace, NULL, error);
  memcpy(trial->outputs[0], output, v.half_written ? s.output_bytes / 2 : s.output_bytes);
  free(output);
  free(workspace);

  double samples[] = {0.999 * v.seconds, v.seconds, 1.001 * v.seconds};
  ts_measurement timed = {TS_MEASUREMENT_SIZE, TS_MEASURED, samples, NULL, COUNT_OF(samples)};
  ts_measurement failed = {TS_MEASUREMENT_SIZE, v.outcome, .message = "scripted failure"};
  ts_trial_finish(trial, v.outcome == TS_MEASURED ? &timed : &failed);
  return status;
}

static ts_status queue_trial(void *user, const ts_trial *trial, ts_error *error) {
  (void)error;
  rig *r = user;
  assert_true(r->in_flight_count < MAX_IN_FLIGHT);
  r->in_flight[r->in_flight_count++] = trial;
  if (r->in_flight_count > r->most_in_flight)
    r->most_in_flight = r->in_flight_count;
  return TS_OK;
}

static ts_status run_last_trial(void *user, double seconds, ts_error *error) {
  (void)seconds;
  rig *r = user;
  return r->in_flight_count ? run_trial(r, r->in_flight[--r->in_flight_count], error) : TS_OK;
}

static void drop_trial(void *user, const ts_trial *trial) {
  rig *r = user;
  for (int i = 0; i < r->in_flight_count; i++)
    if (r->in_flight[i] == trial)
      r->in_flight[i] = r->in_flight[--r->in_flight_count];
}

static int32_t watch(void *user, const ts_progress *progress) {
  rig *r = user;
  assert_true(progress->trials >= r->progress.trials);
  r->progress = *progress;
  const ts_measurement *m = progress->measurement;
  if (m) {
    assert_non_null(progress->kernel_name);
    r->outcomes[m->outcome]++;
    write_format(&r->messages, "%s\n", m->message ? m->message : "");
  }
  return r->stop_after && progress->trials >= r->stop_after;
}

static void count_destruction(void *user) { ((rig *)user)->destroyed++; }

static verdict by_luck(rig *r, submission s) {
  (void)r;
  return (verdict){1e-3 * s.luck};
}

verdict by_size(rig *r, submission s) {
  (void)r;
  return (verdict){1e-12 * (double)(s.output_bytes * s.output_bytes)};
}

rig *rig_create(arena *a, int64_t trials) {
  rig *r = NEW(a, rig);
  *r = (rig){
      .arena = a,
      .options = {TS_TUNE_OPTIONS_SIZE, .threads = 1, .trials = trials, .measurer = &r->measurer,
                  .monitor = &r->monitor, .forbidden = TS_SUPEROPT},
      .measurer = {TS_MEASURER_SIZE, .user = r, .submit = run_trial, .destroy = count_destruction},
      .monitor = {TS_MONITOR_SIZE, r, watch, count_destruction},
      .script = by_luck,
      .codes = {.arena = a, .key_bytes = sizeof(uint64_t)},
      .messages.arena = a,
  };
  return r;
}

void rig_go_async(rig *r) {
  r->measurer.capacity = MAX_IN_FLIGHT;
  r->measurer.submit = queue_trial;
  r->measurer.poll = run_last_trial;
  r->measurer.cancel = drop_trial;
}

ts_extensions *rig_extensions(rig *r) {
  ts_extensions *extensions = extensions_in(r->arena);
  r->options.extensions = extensions;
  return extensions;
}

const ts_module *rig_tune(rig *r, const ts_program *p) {
  ts_module *module;
  ts_error error = {0};
  if (ts_tune(p, &r->options, &module, &error) != TS_OK)
    arena_raise(r->arena, &error);
  module_defer(r->arena, module);
  return module;
}

submission rig_winner(const rig *r, const ts_module *module, int launch) {
  uint64_t hash = code_of(module, launch);
  int code = key_set_find(&r->codes, &hash);
  assert_true(code >= 0);
  return r->seen[code];
}

/* Sums of their products are exact in any order. */
static void fill_small_integers(float *values, int64_t count, uint64_t seed) {
  random_state random = {seed};
  for (int64_t i = 0; i < count; i++)
    values[i] = (float)(random_below(&random, 3) - 1);
}

const ts_program *chain_program(arena *a, const int64_t *widths, int layers) {
  ts_builder *b = ts_builder_create();
  ts_tensor x = ts_input(b, "x", TS_F32, 2, (int64_t[]){ROWS, widths[0]});
  for (int i = 0; i < layers; i++) {
    float *weights = NEW_ARRAY(a, float, widths[i] * widths[i + 1]);
    fill_small_integers(weights, widths[i] * widths[i + 1], (uint64_t)i + 1);
    x = ts_matmul(b, x, ts_constant(b, arena_format(a, "w%d", i), TS_F32, 2, widths + i, weights));
  }
  ts_output(b, "y", x);
  return finish_in(a, b);
}

static void *past_a_line(arena *a, size_t bytes) {
  char *memory = arena_alloc(a, bytes + 68, 1);
  return memory + -(uintptr_t)memory % 64 + 4;
}

bool runs_right(arena *a, const ts_program *p, const ts_module *module) {
  size_t input_bytes = ts_program_input(p, 0)->bytes, output_bytes = ts_program_output(p, 0)->bytes;
  float *x = past_a_line(a, input_bytes), *y = past_a_line(a, output_bytes);
  float *expected = past_a_line(a, output_bytes);
  void *workspace = past_a_line(a, ts_module_workspace_size(module, NULL));
  fill_small_integers(x, (int64_t)(input_bytes / sizeof *x), 0);
  bool right = !ts_program_interpret(p, (const void *[]){x}, (void *[]){expected}, NULL) &&
               !ts_module_run(module, (const void *[]){x}, (void *[]){y}, workspace, NULL, NULL);
  for (size_t i = 0; i < output_bytes / sizeof *y; i++)
    right &= y[i] == expected[i];
  return right;
}
