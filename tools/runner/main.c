/* The runner program, which checks and times candidates where their crashes can do no harm. */
#include "runner/execute.h"
#include "runner/gpu/trial.h"
#include "runner/profile.h"
#include "runner/store.h"
#include "runner/trial.h"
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
  workbench bench;
  int exit_status;
} runner;

static void send_outputs(const stored_kernel *k) {
  for (int i = 0; i < k->data.count; i++)
    if (k->data.values[i].kind == VALUE_OUTPUT)
      serve_send(MESSAGE_DATA, k->parameters[i].buffer->data, k->parameters[i].buffer->size);
}

static void answer_run(runner *r, reader *request) {
  arena *a = request->arena;
  run_request asked = run_request_read(request);
  stored_kernel *k = store_find(&r->kernels, asked.kernel);
  if (!k) {
    serve_send(MESSAGE_UNKNOWN_KERNEL, NULL, 0);
    return;
  }
  ts_measurement verdict =
      r->station ? gpu_trial(a, r->station, k, &asked) : cpu_trial(a, &r->bench, k, &asked);
  writer w = {.arena = a};
  measurement_write(&w, &verdict);
  serve_send(MESSAGE_VERDICT, w.data, w.size);
  if (k->data.expected)
    return;
  if (verdict.outcome == TS_MEASURED)
    send_outputs(k);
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
    answer_profile(request, &r->bench.cores, r->station);
  else if (kind == MESSAGE_EXECUTE)
    answer_execute(request, r->station);
  else if (kind == MESSAGE_DEVICE)
    answer_device(request->arena, r);
  else
    frame_refuse(request, kind);
}

static void run(arena *a, void *data) {
  runner *r = data;
  r->bench = workbench_create(a);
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
