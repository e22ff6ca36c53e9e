/* The runner program, which checks and times candidates where their crashes can do no harm. */
#include "base/integer.h"
#include "runner/execute.h"
#include "runner/faults.h"
#include "runner/gpu/trial.h"
#include "runner/lengths.h"
#include "runner/profile.h"
#include "runner/sample.h"
#include "runner/store.h"
#include "runner/threads.h"
#include "serve/serve.h"
#include "target/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum mode { MODE_CPU, MODE_EMULATED_CPU, MODE_GPU, MODE_EMULATED_GPU, MODE_COUNT } mode;

typedef struct runner {
  mode mode;
  const station *station; /* null for the CPU */
  store kernels;
  core_list cores;
  fence *shared, *scratch, *filler;
  int exit_status;
} runner;

typedef struct trial {
  runner *runner;
  stored_kernel *kernel;
  run_request request;
  ts_measurement verdict;
} trial;

static launch *prepare(arena *a, const trial *t) {
  runner *r = t->runner;
  const image *i = &t->request.image;
  launch *l = NEW(a, launch);
  *l = (launch){.kernel = &t->kernel->data, .image = i, .shared = r->shared, .scratch = r->scratch};
  l->code = code_map(a, i->code, i->code_size);
  l->buffers = NEW_ARRAY(a, const fence *, i->parameter_count);
  l->parameters = NEW_ARRAY(a, void *, i->parameter_count);
  for (int p = 0; p < i->parameter_count; p++) {
    l->buffers[p] = store_buffer(a, t->kernel, p, &i->layouts[p]);
    l->parameters[p] = l->buffers[p]->data;
  }
  fence_resize(a, r->shared, (size_t)i->shared_bytes);
  fence_resize(a, r->scratch,
               (size_t)(round_up(i->scratch_bytes, BUFFER_ALIGNMENT) * t->request.threads));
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
  l->executor = threads_start(a, &t->runner->cores, t->request.threads);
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
  const char *fault = t->request.every_length ? check_other_lengths(a, t, l) : NULL;
  if (!fault)
    fault = run_and_check(a, t, l);
  t->verdict = measurement_of(fault ? TS_WRONG_RESULT : TS_MEASURED, fault);
  if (!fault && t->request.timed)
    t->verdict = sample_launch(a, l, &t->request.timing, &t->runner->cores, t->runner->filler);
}

static void send_outputs(const stored_kernel *k) {
  for (int i = 0; i < k->data.count; i++)
    if (k->data.values[i].kind == VALUE_OUTPUT)
      serve_send(MESSAGE_DATA, k->parameters[i].buffer->data, k->parameters[i].buffer->size);
}

static void answer_run(runner *r, reader *request) {
  trial t = {.runner = r, .request = run_request_read(request)};
  t.kernel = store_find(&r->kernels, t.request.kernel);
  if (!t.kernel) {
    serve_send(MESSAGE_UNKNOWN_KERNEL, NULL, 0);
    return;
  }
  ts_error error = {0};
  if (r->station)
    t.verdict = gpu_trial(request->arena, r->station, t.kernel, &t.request);
  else if (arena_try(request->arena, run_trial, &t, &error) != TS_OK)
    t.verdict = measurement_of(TS_OUT_OF_RESOURCES, error.message);
  writer w = {.arena = request->arena};
  measurement_write(&w, &t.verdict);
  serve_send(MESSAGE_VERDICT, w.data, w.size);
  if (t.kernel->data.expected)
    return;
  if (t.verdict.outcome == TS_MEASURED)
    send_outputs(t.kernel);
  store_forget_first(&r->kernels);
}

static void answer_device(arena *a, const runner *r) {
  if (r->station && !r->station->gpu) {
    serve_refuse(a, r->station->refusal.message);
    return;
  }
  device here = r->station ? r->station->gpu->device : device_here(a);
  here.emulated |= r->mode == MODE_EMULATED_CPU || r->mode == MODE_EMULATED_GPU;
  writer w = {.arena = a};
  device_write(&w, &here);
  serve_send(MESSAGE_DEVICE, w.data, w.size);
}

static void handle(reader *request, message kind, void *data) {
  runner *r = data;
  if (r->station && kind != MESSAGE_DEVICE)
    station_require_sound(request->arena, r->station);
  if (kind == MESSAGE_LOAD)
    store_load(&r->kernels, request);
  else if (kind == MESSAGE_RUN)
    answer_run(r, request);
  else if (kind == MESSAGE_PROFILE)
    answer_profile(request, &r->cores, r->station);
  else if (kind == MESSAGE_EXECUTE)
    answer_execute(request, r->station);
  else if (kind == MESSAGE_DEVICE)
    answer_device(request->arena, r);
  else
    frame_refuse(request, kind);
}

static void run(arena *a, void *data) {
  runner *r = data;
  r->cores = cores_find(a);
  r->shared = fence_create(a, 0);
  r->scratch = fence_create(a, 0);
  r->filler = fence_create(a, 0);
  if (r->mode == MODE_GPU || r->mode == MODE_EMULATED_GPU)
    r->station = station_open(a, r->mode == MODE_EMULATED_GPU);
  r->exit_status = serve(RUNNER_NAME, handle, r);
}

/* MODE_COUNT for wrong usage. */
static mode parse_mode(int argc, char **argv) {
  static const char *const flags[] = {
      [MODE_EMULATED_CPU] = "--emulated", [MODE_GPU] = "--cuda", [MODE_EMULATED_GPU] = "--emulate"};
  for (mode m = MODE_EMULATED_CPU; argc == 2 && m < MODE_COUNT; m++)
    if (!strcmp(argv[1], flags[m]))
      return m;
  return argc > 1 ? MODE_COUNT : MODE_CPU;
}

int main(int argc, char **argv) {
  enum { EXIT_USAGE = 2 };
  runner r = {parse_mode(argc, argv), .exit_status = EXIT_FAILURE};
  if (r.mode == MODE_COUNT) {
    (void)fputs("usage: " RUNNER_NAME " [OPTION], as the COMMAND of tensorsched's --runner\n"
                "  --emulated  this CPU is an emulator, so its times say nothing\n"
                "  --cuda      run CUDA code on the first GPU\n"
                "  --emulate   run CUDA code on the CPU, and report its faults\n",
                stderr);
    return EXIT_USAGE;
  }
  arena a = {0};
  ts_error error = {0};
  if (arena_try(&a, run, &r, &error) != TS_OK)
    (void)fprintf(stderr, "%s\n", error.message);
  while (r.kernels.first)
    store_forget_first(&r.kernels);
  arena_release(&a);
  return r.exit_status;
}
