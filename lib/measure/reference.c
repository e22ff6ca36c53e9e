/* Makes a kernel's reference, by running its unscheduled program on random inputs. */
#include "measure/reference.h"

#include "base/clock.h"
#include "measure/audit.h"
#include "measure/inputs.h"
#include "measure/plain_schedule.h"
#include "measure/runner.h"
#include "measure/tolerance.h"

#include <math.h>

/* Other inputs are tried if over this share of the output is not held to finite values. */
#define LOOSE_SHARE 0.02
/* What any run is allowed, and what an unscheduled one is allowed for each operation. */
#define LEAST_TIMEOUT_SECONDS 3
#define SECONDS_PER_OPERATION 2e-7

typedef struct making {
  reference *reference;
  const program *program;
  void **buffers;        /* for each tensor: those of inputs, and then of outputs too */
  expectation *expected; /* for each tensor */
  tolerance tolerance;
  image image;
  bool cancelled;
} making;

static const value_kind kinds[] = {
    [ROLE_INPUT] = VALUE_INPUT, [ROLE_CONSTANT] = VALUE_CONSTANT, [ROLE_OUTPUT] = VALUE_OUTPUT};

/* `buffers` has the inputs, at the numbers of their tensors. */
static kernel_data describe(arena *a, judge *j, const program *p, void *const *buffers) {
  module_value *values = NULL;
  int count = 0;
  for (int i = 0; i < p->tensor_count; i++) {
    const tensor *t = &p->tensors[i];
    if (t->role == ROLE_CONSTANT && !t->data && tensor_bytes(t))
      arena_fail(a, TS_ERROR_INVALID, "the constant \"%s\" has no data", t->name);
    if (tensor_is_parameter(t))
      PUSH(a, values, count,
           (module_value){kinds[t->role], t->name, t->type, t->shape,
                          .data = t->role == ROLE_INPUT ? buffers[i] : t->data});
  }
  return (kernel_data){.id = ++j->kernel_count, .values = values, .count = count};
}

static void compile_unscheduled(arena *a, making *m) {
  const judge *j = m->reference->judge;
  target where = j->options.target;
  ts_error error = {0};
  if (!judge_runs_here(j) && target_find("host", &where, &error) != TS_OK)
    arena_raise(a, &error);
  m->tolerance = tolerance_derive(a, m->program);
  compilation job = {m->tolerance.program, plain_trace(a, m->tolerance.program), &where};
  compile_all(a, j->options.compilers, &job, 1);
  /* Lowering makes expressions larger, and may find those of the slack past its limits. */
  if (job.outcome == TS_REFUSED && m->tolerance.tensors) {
    m->tolerance = (tolerance){job.program = m->program};
    job.trace = plain_trace(a, m->program);
    compile_all(a, j->options.compilers, &job, 1);
  }
  if (job.outcome == TS_REFUSED)
    arena_fail(a, TS_ERROR_HELPER, "cannot compile the unscheduled kernel: %s", job.message);
  m->image = job.image;
  m->cancelled = job.outcome == TS_CANCELLED;
}

/* Makes m->buffers cover the tolerance's program, and gives those of its parameters. */
static void **allocate_outputs(arena *a, making *m) {
  const program *p = m->tolerance.program;
  void **buffers = NEW_ARRAY(a, void *, p->tensor_count), **parameters = NULL;
  int count = 0;
  for (int i = 0; i < p->tensor_count; i++) {
    const tensor *t = &p->tensors[i];
    if (t->role == ROLE_INPUT)
      buffers[i] = m->buffers[i];
    else if (t->role == ROLE_OUTPUT)
      buffers[i] = arena_alloc(a, (size_t)tensor_bytes(t), 1);
    if (tensor_is_parameter(t))
      PUSH(a, parameters, count, buffers[i]);
  }
  m->buffers = buffers;
  return parameters;
}

static void run_unscheduled(arena *a, making *m, void *const *parameters) {
  judge *j = m->reference->judge;
  const program *p = m->tolerance.program;
  kernel_data k = describe(a, j, p, m->buffers);
  run_request request = {.kernel = k.id, .image = m->image, .threads = j->options.threads};
  double timeout =
      20 * LEAST_TIMEOUT_SECONDS + SECONDS_PER_OPERATION * (double)program_operations(p);
  double start = clock_seconds();
  ts_measurement result = runner_run(a, j->runner, &k, &request, timeout, parameters);
  m->reference->unscheduled_seconds = clock_seconds() - start;
  m->cancelled = result.outcome == TS_CANCELLED;
  if (result.outcome != TS_MEASURED && !m->cancelled)
    arena_fail(a, result.outcome == TS_OUT_OF_RESOURCES ? TS_ERROR_MEMORY : TS_ERROR_HELPER,
               "cannot run the unscheduled kernel: %s", result.message);
}

/* Sets the inputs and the expectations, and gives the share of the output that is loose. */
static double try_inputs(arena *a, making *m, input_range range, void *const *parameters) {
  const program *p = m->program;
  inputs_fill(a, p, range, m->reference->judge->options.seed, m->buffers);
  run_unscheduled(a, m, parameters);
  int64_t loose = 0, all = 0;
  for (int i = 0; i < p->output_count && !m->cancelled; i++) {
    int output = p->outputs[i];
    loose += tolerance_apply(&m->tolerance, output, m->buffers, &m->expected[output]);
    all += m->expected[output].count;
  }
  return loose ? (double)loose / (double)all : 0;
}

static void choose_inputs(arena *a, making *m) {
  void *const *parameters = allocate_outputs(a, m);
  input_range best = RANGE_SIGNED, last = RANGE_SIGNED;
  double least = try_inputs(a, m, last, parameters);
  while (least > LOOSE_SHARE && last + 1 < RANGE_COUNT && !m->cancelled) {
    double share = try_inputs(a, m, ++last, parameters);
    if (share < least) {
      least = share;
      best = last;
    }
  }
  if (best != last && !m->cancelled)
    try_inputs(a, m, best, parameters);
}

static void compute(arena *a, void *data) {
  making *m = data;
  compile_unscheduled(a, m);
  if (!m->cancelled)
    choose_inputs(a, m);
  if (!m->cancelled)
    audit_reference(a, m->program, m->buffers, m->expected, m->reference->judge->options.seed);
}

/* Allocates all that the reference keeps. */
static making allocate(arena *a, judge *j, const program *p) {
  making m = {.reference = NEW(a, reference), .program = p};
  m.buffers = NEW_ARRAY(a, void *, p->tensor_count);
  m.expected = NEW_ARRAY(a, expectation, p->tensor_count);
  expectation *of_parameters = NEW_ARRAY(a, expectation, p->tensor_count);
  for (int i = 0, count = 0; i < p->tensor_count; i++) {
    const tensor *t = &p->tensors[i];
    if (t->role == ROLE_INPUT)
      m.buffers[i] = arena_alloc(a, (size_t)tensor_bytes(t), 1);
    else if (t->role == ROLE_OUTPUT)
      m.expected[i] = expectation_create(a, t->type, shape_elements(&t->shape));
    if (tensor_is_parameter(t))
      of_parameters[count++] = m.expected[i];
  }
  *m.reference = (reference){j, describe(a, j, p, m.buffers)};
  m.reference->kernel.expected = of_parameters;
  return m;
}

reference *reference_create(arena *a, judge *j, const program *p) {
  making m = allocate(a, j, p);
  arena scratch = {0};
  ts_error error = {0};
  ts_status status = arena_try(&scratch, compute, &m, &error);
  arena_release(&scratch);
  if (status != TS_OK)
    arena_raise(a, &error);
  return m.cancelled ? NULL : m.reference;
}

module_parts reference_parts(arena *a, const reference *r, const image *i) {
  module_value *values = COPY_ARRAY(a, module_value, r->kernel.values, r->kernel.count);
  int *bound = NEW_ARRAY(a, int, r->kernel.count);
  for (int p = 0; p < r->kernel.count; p++) {
    values[p].layout = i->layouts[p];
    bound[p] = p;
  }
  module_launch *launch = NEW(a, module_launch);
  *launch = (module_launch){.values = bound, .info.name = "candidate"};
  return (module_parts){.target = r->judge->options.target,
                        .threads = r->judge->options.threads,
                        .values = values,
                        .value_count = r->kernel.count,
                        .images = i,
                        .image_count = 1,
                        .launches = launch,
                        .launch_count = 1};
}

/* A trial is a handful of runs. One that is several times slower than no schedule at all, or tens
 * of times slower than the best, is not worth waiting for. */
double reference_timeout(const reference *r, const candidate *c) {
  if (c->timeout_seconds > 0)
    return c->timeout_seconds;
  double slowest = 4 * r->unscheduled_seconds;
  if (c->best_seconds > 0)
    slowest = fmin(slowest, 30 * c->best_seconds);
  return LEAST_TIMEOUT_SECONDS + 4 * slowest;
}
