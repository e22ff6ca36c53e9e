/* Makes a kernel's reference, by running its plainly scheduled program on random inputs. */
#include "measure/reference.h"

#include "base/clock.h"
#include "base/integer.h"
#include "base/pages.h"
#include "measure/audit.h"
#include "measure/plain_schedule.h"

/* Other inputs are tried if over this share of the output is not held to finite values. */
#define LOOSE_SHARE 0.02
/* An unscheduled run is allowed the first, and the second for each operation. */
#define UNSCHEDULED_SECONDS 60
#define SECONDS_PER_OPERATION 2e-7

typedef struct making {
  reference *reference;
  void **buffers;        /* for each tensor: those of inputs, and then of outputs too */
  expectation *expected; /* for each tensor */
  bool cancelled;
} making;

static const value_kind kinds[] = {
    [ROLE_INPUT] = VALUE_INPUT, [ROLE_CONSTANT] = VALUE_CONSTANT, [ROLE_OUTPUT] = VALUE_OUTPUT};

/* A pool's runners keep what they were given from one judge to the next. */
static uint64_t new_kernel_id(judge *j) {
  return j->options.runners ? ++j->options.runners->kernel_count : ++j->kernel_count;
}

/* `buffers` has the inputs, at the numbers of their tensors. */
static kernel_data describe(arena *a, uint64_t id, const program *p, void *const *buffers) {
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
  return (kernel_data){.id = id, .values = values, .count = count};
}

double unscheduled_timeout(const program *p) {
  return UNSCHEDULED_SECONDS + SECONDS_PER_OPERATION * (double)program_operations(p);
}

/* Gives false if cancelled. */
static bool compile_plainly(arena *a, reference *r) {
  const judge *j = r->judge;
  target where = judge_runs_here(j) ? j->options.target : target_named(a, "host");
  r->plain_threads = target_is_gpu(&j->options.target) ? where.cores : j->options.threads;
  r->tolerance = tolerance_derive(a, r->program);
  compilation job = {r->tolerance.program, plain_trace(a, r->tolerance.program), &where};
  compile_all(a, j->options.compilers, &job, 1);
  /* Lowering makes expressions larger, and may find those of the slack past its limits. */
  if (compilation_failed(&job) && r->tolerance.tensors) {
    r->tolerance = (tolerance){job.program = r->program};
    job.trace = plain_trace(a, r->program);
    compile_all(a, j->options.compilers, &job, 1);
  }
  if (compilation_failed(&job))
    arena_fail(a, TS_ERROR_HELPER, "cannot compile the kernel's reference: %s", job.message);
  r->plain = job.image;
  return job.outcome != TS_CANCELLED;
}

/* ---- Computing the buffers ---- */

/* Makes m->buffers cover the tolerance's program, and gives those of its parameters. */
static void **allocate_outputs(arena *a, making *m) {
  const program *p = m->reference->tolerance.program;
  void **buffers = NEW_ARRAY(a, void *, p->tensor_count), **parameters = NULL;
  int count = 0;
  for (int i = 0; i < p->tensor_count; i++) {
    const tensor *t = &p->tensors[i];
    if (t->role == ROLE_INPUT)
      buffers[i] = m->buffers[i];
    else if (t->role == ROLE_OUTPUT)
      buffers[i] = pages_alloc(a, (size_t)tensor_bytes(t));
    if (tensor_is_parameter(t))
      PUSH(a, parameters, count, buffers[i]);
  }
  m->buffers = buffers;
  return parameters;
}

static void run_plainly(arena *a, making *m, void *const *parameters) {
  reference *r = m->reference;
  judge *j = r->judge;
  const program *p = r->tolerance.program;
  kernel_data k = describe(a, new_kernel_id(j), p, m->buffers);
  run_request request = {.kernel = k.id, .image = r->plain, .threads = r->plain_threads};
  double start = clock_seconds();
  ts_measurement result =
      runner_run(a, j->runner, &(run_exchange){&k, request, unscheduled_timeout(p), 1, parameters});
  m->cancelled = result.outcome == TS_CANCELLED;
  if (m->cancelled)
    return;
  if (result.outcome != TS_MEASURED)
    arena_fail(a, result.outcome == TS_OUT_OF_RESOURCES ? TS_ERROR_MEMORY : TS_ERROR_HELPER,
               "cannot run the kernel's reference: %s", result.message);
  r->plain_seconds = clock_seconds() - start;
}

/* Sets the inputs and the expectations, and gives the share of the output that is loose. */
static double try_inputs(arena *a, making *m, input_range range, void *const *parameters) {
  const reference *r = m->reference;
  const program *p = r->program;
  inputs_fill(a, p, range, r->judge->options.seed, m->buffers);
  run_plainly(a, m, parameters);
  int64_t loose = 0, all = 0;
  for (int i = 0; i < p->output_count && !m->cancelled; i++) {
    int output = p->outputs[i];
    loose += tolerance_apply(&r->tolerance, output, m->buffers, &m->expected[output]);
    all += m->expected[output].count;
  }
  return loose ? (double)loose / (double)all : 0;
}

static input_range choose_inputs(arena *a, making *m) {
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
  return best;
}

static void compute_first(arena *a, void *data) {
  making *m = data;
  reference *r = m->reference;
  r->range = choose_inputs(a, m);
  if (!m->cancelled)
    audit_reference(a, r->program, m->buffers, m->expected, r->judge->options.seed);
}

static void compute_again(arena *a, void *data) {
  making *m = data;
  try_inputs(a, m, m->reference->range, allocate_outputs(a, m));
}

/* ---- Holding the buffers ---- */

static int64_t buffer_bytes(const reference *r) {
  /* An expectation has two arrays. */
  static const int copies[] = {[ROLE_INPUT] = 1, [ROLE_CONSTANT] = 0, [ROLE_OUTPUT] = 2};
  int64_t bytes = 0;
  for (int i = 0; i < r->program->tensor_count; i++) {
    const tensor *t = &r->program->tensors[i];
    bytes += tensor_is_parameter(t) ? copies[t->role] * tensor_bytes(t) : 0;
  }
  return bytes;
}

static void drop_buffers(void *object) {
  reference *r = object;
  if (r->held_bytes) {
    LIST_REMOVE(r, among_held);
    r->judge->held_bytes -= r->held_bytes;
  }
  r->held_bytes = 0;
  arena_release(&r->buffers);
}

/* The largest go first. Kernels take turns, so the one used longest ago is often the next. */
static void make_room(judge *j, int64_t bytes) {
  while (j->held_bytes && j->held_bytes + bytes > j->options.reference_bytes) {
    reference *largest = LIST_FIRST(&j->held), *r;
    LIST_FOREACH(r, &j->held, among_held)
    largest = r->held_bytes > largest->held_bytes ? r : largest;
    drop_buffers(largest);
  }
}

static void allocate_buffers(arena *a, void *data) {
  making *m = data;
  reference *r = m->reference;
  const program *p = r->program;
  m->buffers = NEW_ARRAY(a, void *, p->tensor_count);
  m->expected = NEW_ARRAY(a, expectation, p->tensor_count);
  expectation *of_parameters = NEW_ARRAY(a, expectation, p->tensor_count);
  for (int i = 0, count = 0; i < p->tensor_count; i++) {
    const tensor *t = &p->tensors[i];
    if (t->role == ROLE_INPUT)
      m->buffers[i] = pages_alloc(a, (size_t)tensor_bytes(t));
    else if (t->role == ROLE_OUTPUT)
      m->expected[i] = expectation_create(a, t->type, shape_elements(&t->shape));
    if (tensor_is_parameter(t))
      of_parameters[count++] = m->expected[i];
  }
  r->kernel = describe(a, r->kernel.id, p, m->buffers);
  r->kernel.expected = of_parameters;
}

/* Gives false if cancelled. */
static bool hold_buffers(arena *a, reference *r, void (*compute)(arena *a, void *data)) {
  int64_t bytes = max64(buffer_bytes(r), 1);
  make_room(r->judge, bytes);
  making m = {r};
  arena scratch = {0};
  ts_error error = {0};
  if (arena_try(&r->buffers, allocate_buffers, &m, &error) == TS_OK)
    arena_try(&scratch, compute, &m, &error);
  arena_release(&scratch);
  if (error.status != TS_OK || m.cancelled)
    drop_buffers(r);
  if (error.status != TS_OK)
    arena_raise(a, &error);
  if (m.cancelled)
    return false;
  r->held_bytes = bytes;
  r->judge->held_bytes += bytes;
  LIST_INSERT_HEAD(&r->judge->held, r, among_held);
  return true;
}

reference *reference_create(arena *a, judge *j, const program *p) {
  reference *r = NEW(a, reference);
  *r = (reference){j, .kernel.id = new_kernel_id(j), .program = p};
  arena_defer(a, drop_buffers, r);
  return compile_plainly(a, r) && hold_buffers(a, r, compute_first) ? r : NULL;
}

bool reference_restore(arena *a, reference *r) {
  return r->held_bytes || hold_buffers(a, r, compute_again);
}

static bool box_holds(const shape *box, const shape *whole, int64_t offset) {
  for (int d = whole->rank - 1; d >= 0; offset /= whole->extents[d--])
    if (offset % whole->extents[d] >= box->extents[d])
      return false;
  return true;
}

void reference_confine(reference *r, int output, const shape *box) {
  const expectation *e = r->kernel.expected;
  for (int t = 0; t < output; t++)
    e += tensor_is_parameter(&r->program->tensors[t]);
  const shape *whole = &r->program->tensors[output].shape;
  for (int64_t i = shape_equal(box, whole) ? 0 : e->count; i--;)
    if (!box_holds(box, whole, i))
      expect_anything(e, i);
}
