/* Checks a candidate on the CPU, and times it if it is right. */
#include "runner/trial.h"

#include "base/integer.h"
#include "runner/faults.h"
#include "runner/lengths.h"
#include "runner/sample.h"

#include <string.h>

typedef struct trial {
  const workbench *bench;
  stored_kernel *kernel;
  const run_request *request;
  ts_measurement verdict;
} trial;

workbench workbench_create(arena *a) {
  return (workbench){cores_find(a), fence_create(a, 0), fence_create(a, 0), fence_create(a, 0)};
}

static launch *prepare(arena *a, const trial *t) {
  const workbench *b = t->bench;
  const image *i = &t->request->image;
  launch *l = NEW(a, launch);
  *l = (launch){.kernel = &t->kernel->data, .image = i, .shared = b->shared, .scratch = b->scratch};
  l->code = code_map(a, i->code, i->code_size);
  l->buffers = NEW_ARRAY(a, const fence *, i->parameter_count);
  l->parameters = NEW_ARRAY(a, void *, i->parameter_count);
  for (int p = 0; p < i->parameter_count; p++) {
    l->buffers[p] = store_buffer(a, t->kernel, p, &i->layouts[p]);
    l->parameters[p] = l->buffers[p]->data;
  }
  fence_resize(a, b->shared, (size_t)i->shared_bytes);
  fence_resize(a, b->scratch,
               (size_t)(round_up(i->scratch_bytes, BUFFER_ALIGNMENT) * t->request->threads));
  return l;
}

static void poison(const launch *l) {
  memset(l->shared->data, POISON_BYTE, l->shared->size);
  memset(l->scratch->data, POISON_BYTE, l->scratch->size);
  for (int i = 0; i < l->kernel->count; i++)
    if (l->kernel->values[i].kind == VALUE_OUTPUT)
      store_poison(l->kernel, i, l->buffers[i]);
}

static const char *find_fault(arena *a, const launch *l) {
  if (!fence_intact(l->shared) || !fence_intact(l->scratch))
    return "the kernel wrote outside its workspace";
  const kernel_data *k = l->kernel;
  const char *fault = NULL;
  for (int i = 0; k->expected && i < k->count && !fault; i++)
    if (k->values[i].kind == VALUE_OUTPUT)
      fault = expectation_check(a, &k->expected[i], k->values[i].name, l->buffers[i]);
  return fault;
}

/* The launch keeps its threads until the arena is released. */
static const char *run_and_check(arena *a, const trial *t, launch *l) {
  poison(l);
  l->executor = threads_start(a, &t->bench->cores, t->request->threads);
  faults_watch(a, l);
  launch_run(l);
  return find_fault(a, l);
}

static const char *check_other_lengths(arena *a, const trial *t, launch *l) {
  const char *fault = NULL;
  arena *borrowed = arena_child(a);
  for (int bytes = 16; bytes <= 64 && !fault; bytes *= 2) {
    if (length_borrow(borrowed, bytes) && (fault = run_and_check(borrowed, t, l)))
      fault = arena_format(a, "with vectors of %d bytes, %s", bytes, fault);
    arena_release(borrowed);
  }
  return fault;
}

static void run_trial(arena *a, void *data) {
  trial *t = data;
  launch *l = prepare(a, t);
  const char *fault = t->request->every_length ? check_other_lengths(a, t, l) : NULL;
  if (!fault)
    fault = run_and_check(a, t, l);
  t->verdict = measurement_of(fault ? TS_WRONG_RESULT : TS_MEASURED, fault);
  if (!fault && t->request->timed)
    t->verdict = sample_launch(a, l, &t->request->timing, &t->bench->cores, t->bench->filler);
}

ts_measurement cpu_trial(arena *a, const workbench *b, stored_kernel *k,
                         const run_request *request) {
  trial t = {b, k, request};
  ts_error error = {0};
  if (arena_try(a, run_trial, &t, &error) != TS_OK)
    return measurement_of(TS_OUT_OF_RESOURCES, error.message);
  return t.verdict;
}
