/* Describes a schedule to a cost model, by its features and its analytic estimate. */
#include "base/random.h"
#include "cost/features.h"
#include "cost/gpu.h"
#include "cost/model.h"
#include "cost/survey.h"
#include "lower/lower.h"

#include <math.h>
#include <stdlib.h>

static const double CYCLES_PER_SECOND = 2.6e9;

static double scaled(double size) { return log2(1 + size); }

static void describe_access(const survey *s, const work *w, const access *x, double *f) {
  int loops = 1;
  for (const level *l = w->innermost; l != w->serial; l = l->outer)
    loops++;
  f[ACCESS_STRIDE] = 1 + x->stride;
  f[ACCESS_FLAGS] = x->masked + 2 * x->prefetched + 4 * s->kernel->buffers[x->buffer].constant;
  f[ACCESS_CROWDING] = x->crowding;
  f[ACCESS_TILE_REUSE] = scaled(w->steps / x->count);
  f[ACCESS_LOOP_BYTES] = scaled(x->bytes[loops]);
  f[ACCESS_NEAR_RELOADS] = scaled(x->missed[0] / x->bytes[w->depth - 1]);
  f[ACCESS_FAR_RELOADS] = scaled(x->missed[1] / x->bytes[w->depth - 1]);
}

/* Constants go last, so that an operand keeps its place from one tile shape to the next. */
static void describe_accesses(const survey *s, const work *w, double *f) {
  int described = 0;
  for (int constant = 0; constant < 2; constant++)
    for (const access *x = w->accesses; x < w->accesses + w->access_count; x++)
      if (s->kernel->buffers[x->buffer].constant == constant && described < DESCRIBED_ACCESSES)
        describe_access(s, w, x, f + (size_t)described++ * ACCESS_FEATURES);
}

static double full_steps(const work *w) {
  double steps = 1;
  for (const level *l = w->innermost; l != w->serial; l = l->outer)
    steps *= ceil(l->trips.most / l->lanes);
  return steps;
}

static double intensity(const work *w, int cache) {
  double bytes = LINE_BYTES;
  for (int i = 0; i < w->access_count; i++)
    bytes += w->accesses[i].missed[cache];
  return scaled(w->tiles * w->steps * LINE_BYTES / bytes);
}

static void describe_work(const survey *s, const work *w, double kernel_cycles, double *f) {
  double cycles = work_cycles(w);
  double tasks = (double)s->kernel->phases[w->phase].tasks / s->threads;
  f[WORK_SHARE] = cycles / kernel_cycles;
  f[WORK_NEAR_SHARE] = w->near_cycles / cycles;
  f[WORK_FAR_SHARE] = w->far_cycles / cycles;
  f[WORK_STEP_CYCLES] = scaled(w->compute_cycles / (w->tiles * w->steps));
  f[WORK_ARITHMETIC] = w->arithmetic / w->steps;
  f[WORK_SPECIAL] = w->special / w->steps;
  f[WORK_LOGIC] = w->logic / w->steps;
  f[WORK_LOADS] = work_loads(s, w) / w->steps;
  f[WORK_LANES] = scaled(w->lanes);
  f[WORK_LANE_USE] = w->elements / (w->steps * w->lanes);
  f[WORK_VECTORS] = w->lanes > 1 ? scaled(w->innermost->trips.steps) : 0;
  f[WORK_UNROLL] = scaled(w->unroll);
  f[WORK_FULLNESS] = w->steps / full_steps(w);
  f[WORK_REGISTERS] = w->accesses->count / s->target->vector_registers;
  f[WORK_RESIDENCE] = scaled(w->residence);
  f[WORK_TRIPS] = scaled(w->serial->trips.mean);
  f[WORK_NEAR_INTENSITY] = intensity(w, 0);
  f[WORK_FAR_INTENSITY] = intensity(w, 1);
  f[WORK_TASKS] = scaled(tasks);
  f[WORK_BALANCE] = tasks / ceil(tasks);
  describe_accesses(s, w, f + WORK_ACCESSES);
}

static double owned_bytes(const loop_kernel *k, storage where) {
  double bytes = 0;
  for (int i = 0; i < k->buffer_count; i++)
    if (k->buffers[i].storage == where)
      bytes += (double)k->buffers[i].elements * (double)ts_type_size(k->buffers[i].type);
  return bytes;
}

static int heaviest_first(const void *left, const void *right) {
  double x = work_cycles(left), y = work_cycles(right);
  return (x < y) - (x > y);
}

static void describe_kernel(survey *s, double cycles, double *f) {
  double code = 0;
  for (int i = 0; i < s->work_count; i++)
    code += s->works[i].steps;
  f[KERNEL_PHASES] = s->kernel->phase_count;
  f[KERNEL_STATEMENTS] = s->work_count;
  f[KERNEL_CODE_SIZE] = scaled(code);
  f[KERNEL_SCRATCH_BYTES] = scaled(owned_bytes(s->kernel, STORAGE_SCRATCH));
  f[KERNEL_SHARED_BYTES] = scaled(owned_bytes(s->kernel, STORAGE_SHARED));
  f[KERNEL_THREADS] = scaled(s->threads);
  if (s->work_count)
    qsort(s->works, (size_t)s->work_count, sizeof *s->works, heaviest_first);
  for (int i = 0; i < s->work_count && i < DESCRIBED_WORKS; i++)
    describe_work(s, &s->works[i], cycles, f + KERNEL_WORKS + (size_t)i * WORK_FEATURES);
}

static double describe_cpu_kernel(arena *a, survey *s, double *values) {
  survey_statements(a, s);
  survey_caches(a, s);
  double cycles = survey_cycles(s);
  describe_kernel(s, cycles, values);
  return cycles / CYCLES_PER_SECOND;
}

const ts_candidate *candidate_describe(arena *a, const program *p, const char *trace,
                                       const target *t, int threads, bool cold_weights) {
  survey s = {lower_outline(a, p, trace, t), t, threads, cold_weights};
  double values[FEATURE_COUNT] = {0};
  double seconds = target_is_gpu(t) ? describe_gpu_kernel(a, s.kernel, t, values)
                                    : describe_cpu_kernel(a, &s, values);

  float *features = NEW_ARRAY(a, float, FEATURE_COUNT);
  for (int i = 0; i < FEATURE_COUNT; i++)
    features[i] = (float)values[i];
  uint64_t kernel = mix64(program_hash(p) + 2 * (uint64_t)threads + cold_weights);
  ts_candidate described = {TS_CANDIDATE_SIZE, FEATURE_COUNT, features, trace, kernel, seconds};
  return COPY_ARRAY(a, ts_candidate, &described, 1);
}
