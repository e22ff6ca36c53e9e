/* The built-in measurer: asks the runner program to run an image. */
#include "measure/runner.h"

/* Slower than any link or memory that buffers could travel through. */
#define LEAST_BYTES_PER_SECOND 1e7
#define PROFILE_TIMEOUT_SECONDS 120

typedef struct answer {
  const run_request *request;
  bool loaded;  /* just now */
  bool unknown; /* the runner lacks the kernel */
  ts_measurement verdict;
} answer;

static void parse_answer(reader *r, message kind, void *data) {
  answer *got = data;
  if (kind == MESSAGE_UNKNOWN_KERNEL && !got->loaded) {
    got->unknown = true;
  } else if (kind == MESSAGE_WROTE_INPUT) {
    got->verdict = measurement_of(TS_WRONG_RESULT, "the kernel wrote to an input or a constant");
  } else if (kind == MESSAGE_VERDICT) {
    got->verdict = measurement_read(r);
    if (got->verdict.outcome == TS_MEASURED && got->request->timed && !got->verdict.sample_count)
      arena_fail(r->arena, TS_ERROR_FORMAT, "the verdict has no samples");
  } else {
    frame_refuse(r, kind);
  }
}

static void ask(arena *a, process *runner, answer *got) {
  writer w = {.arena = a};
  run_request_write(&w, got->request);
  process_send(runner, MESSAGE_RUN, w.data, w.size);
  process_receive(a, runner, parse_answer, got);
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

static double transfer_seconds(const kernel_data *k) {
  double bytes = 0;
  for (int i = 0; i < k->count; i++)
    bytes += (double)value_bytes(&k->values[i]);
  return bytes / LEAST_BYTES_PER_SECOND;
}

ts_measurement runner_run(arena *a, process *runner, const kernel_data *k,
                          const run_request *request, double timeout_seconds,
                          void *const *outputs) {
  /* Even a kernel that is loaded has its buffers packed, poisoned and compared. */
  double seconds = timeout_seconds + transfer_seconds(k);
  answer got = {.request = request};
  process_begin(a, runner, seconds);
  ask(a, runner, &got);
  if (got.unknown) {
    load(a, runner, k);
    got.loaded = true;
    process_allow(runner, seconds);
    ask(a, runner, &got);
  }
  for (int i = 0; !k->expected && got.verdict.outcome == TS_MEASURED && i < k->count; i++)
    if (k->values[i].kind == VALUE_OUTPUT)
      process_receive_data(runner, outputs[i], (size_t)value_bytes(&k->values[i]));
  ts_measurement end = process_end(a, runner);
  if (end.outcome != TS_MEASURED)
    return end;
  /* A kernel that went wrong may have damaged the runner too. */
  if (got.verdict.outcome != TS_MEASURED)
    process_stop(runner);
  return got.verdict;
}

static void parse_profile(reader *r, message kind, void *launches) {
  if (kind != MESSAGE_VERDICT)
    frame_refuse(r, kind);
  *(ts_measurement *)launches = measurement_read(r);
}

const double *runner_profile(arena *a, process *runner, const ts_module *module, int neighbours) {
  size_t size;
  const void *bytes = ts_module_bytes(module, &size);
  ts_measurement launches = {0};
  process_begin(a, runner, PROFILE_TIMEOUT_SECONDS + (double)size / LEAST_BYTES_PER_SECOND);
  process_send(runner, MESSAGE_PROFILE, (uint64_t[]){size, (uint64_t)neighbours},
               2 * sizeof(uint64_t));
  process_send(runner, MESSAGE_DATA, bytes, size);
  process_receive(a, runner, parse_profile, &launches);
  bool whole = process_end(a, runner).outcome == TS_MEASURED &&
               launches.sample_count == ts_module_kernel_count(module);
  return whole ? launches.samples : NULL;
}
