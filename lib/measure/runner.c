/* The built-in measurer: asks a runner program to run an image. */
#include "measure/runner.h"

#include <signal.h>
#include <string.h>

static ts_measurement read_crash(reader *r) {
  int number = (int)read_u32(r);
  return measurement_of(
      TS_CRASHED,
      arena_format(r->arena, "the kernel died of signal %d (%s)%s", number, strsignal(number),
                   number == SIGSEGV ? ": it touched memory outside its buffers" : ""));
}

static ts_measurement read_verdict(reader *r, bool timed) {
  ts_measurement verdict = measurement_read(r);
  if (verdict.outcome == TS_CANCELLED)
    arena_fail(r->arena, TS_ERROR_FORMAT, "the verdict is a cancellation");
  if (verdict.outcome == TS_MEASURED && timed && !verdict.sample_count)
    arena_fail(r->arena, TS_ERROR_FORMAT, "the verdict has no samples");
  return verdict;
}

/* It leaves the verdict TS_CANCELLED if the runner lacks the kernel. */
static void parse_answer(reader *r, message kind, void *data) {
  run_exchange *x = data;
  if (kind == MESSAGE_WROTE_INPUT)
    x->verdict = measurement_of(TS_WRONG_RESULT, "the kernel wrote to an input or a constant");
  else if (kind == MESSAGE_CRASHED)
    x->verdict = read_crash(r);
  else if (kind == MESSAGE_VERDICT)
    x->verdict = read_verdict(r, x->request.timed);
  else if (kind != MESSAGE_UNKNOWN_KERNEL || x->loaded)
    frame_refuse(r, kind);
}

static void ask(arena *a, process *runner, const run_exchange *x) {
  writer w = {.arena = a};
  run_request_write(&w, &x->request);
  process_send(runner, MESSAGE_RUN, w.data, w.size);
}

static void load(arena *a, process *runner, const kernel_data *k) {
  writer w = {.arena = a};
  kernel_data_write(&w, k);
  process_send(runner, MESSAGE_LOAD, w.data, w.size);
  for (int i = 0; i < k->count; i++) {
    size_t size = (size_t)value_bytes(&k->values[i]);
    if (k->values[i].kind != VALUE_OUTPUT) {
      process_send(runner, MESSAGE_DATA, k->values[i].data, size);
    } else if (k->expected) {
      process_send(runner, MESSAGE_DATA, k->expected[i].starts, size);
      process_send(runner, MESSAGE_DATA, k->expected[i].spans, size);
    }
  }
}

/* Even a kernel that is loaded has its buffers packed, poisoned and compared. */
static double allowed_seconds(const run_exchange *x) {
  double bytes = 0;
  for (int i = 0; i < x->kernel->count; i++)
    bytes += (double)value_bytes(&x->kernel->values[i]);
  return x->timeout_seconds + x->slowness * bytes / LEAST_BYTES_PER_SECOND;
}

void runner_submit(arena *a, process *runner, run_exchange *x) {
  x->loaded = false;
  x->verdict = measurement_of(TS_CANCELLED, NULL);
  process_begin(a, runner, allowed_seconds(x));
  ask(a, runner, x);
}

bool runner_collect(arena *a, process *runner, run_exchange *x) {
  const kernel_data *k = x->kernel;
  process_receive(a, runner, parse_answer, x);
  if (!runner->fault && x->verdict.outcome == TS_CANCELLED) {
    process_allow(runner, allowed_seconds(x));
    load(a, runner, k);
    x->loaded = true;
    process_allow(runner, allowed_seconds(x));
    ask(a, runner, x);
    return false;
  }
  for (int i = 0; !k->expected && x->verdict.outcome == TS_MEASURED && i < k->count; i++)
    if (k->values[i].kind == VALUE_OUTPUT)
      process_receive_data(runner, x->outputs[i], (size_t)value_bytes(&k->values[i]));
  x->end = process_end(a, runner);
  /* A kernel that went wrong may have damaged the runner too. */
  if (x->verdict.outcome != TS_MEASURED)
    process_stop(runner);
  return true;
}

ts_measurement runner_run(arena *a, process *runner, run_exchange *x) {
  runner_submit(a, runner, x);
  while (!runner_collect(a, runner, x))
    continue;
  if (process_should_repeat(runner))
    return runner_run(a, runner, x);
  return x->end.outcome == TS_MEASURED ? x->verdict : x->end;
}
