/* Spreads the tasks of a kernel's phases over an executor's threads.
 *
 * Each job starts on a contiguous share of its own, so consecutive kernels tend to find their data
 * in the same core's cache, and then helps with the others. No job waits for another, so they may
 * as well run one after the other. */
#include "runtime/image.h"

#include "base/integer.h"

#include <stdatomic.h>

enum {
  MAX_SHARES = 64,    /* they live on the stack; further jobs start on a share together */
  SHARE_BYTES = 128,  /* x86 fetches cache lines in pairs */
  CHUNK_FRACTION = 4, /* of what is left of a share: chunks shrink, so threads end together */
};

typedef struct share {
  _Alignas(SHARE_BYTES) _Atomic int64_t next;
  int64_t end;
} share;

typedef struct phase_run {
  phase_function function;
  void *const *parameters;
  void *shared;
  char *scratch;
  size_t slot_bytes;
  uint32_t slot_count, job_count, share_count;
  share *shares;
} phase_run;

uint32_t executor_threads(const ts_executor *executor) {
  return executor && executor->threads ? (uint32_t)min64(executor->threads, MAX_THREADS) : 1;
}

/* Slots count from the end, so that the one that is always used borders on any guard page. */
static void *scratch_slot(const phase_run *run, uint32_t job) {
  return run->slot_bytes ? run->scratch + (run->slot_count - 1 - job) * run->slot_bytes
                         : run->scratch;
}

/* Claims need no ordering: the executor orders memory at both ends of a phase. */
static void drain_share(const phase_run *run, share *s, void *scratch) {
  int64_t begin = atomic_load_explicit(&s->next, memory_order_relaxed);
  while (begin < s->end) {
    int64_t end = begin + ceil_div(s->end - begin, CHUNK_FRACTION);
    if (atomic_compare_exchange_weak_explicit(&s->next, &begin, end, memory_order_relaxed,
                                              memory_order_relaxed)) {
      run->function(run->parameters, run->shared, scratch, begin, end);
      begin = end;
    }
  }
}

static void run_job(void *data, uint32_t job) {
  const phase_run *run = data;
  void *scratch = scratch_slot(run, job);
  uint32_t home = job * run->share_count / run->job_count;
  for (uint32_t i = 0; i < run->share_count; i++)
    drain_share(run, &run->shares[(home + i) % run->share_count], scratch);
}

static void run_in_parallel(phase_run run, int64_t tasks, const ts_executor *executor) {
  share shares[MAX_SHARES];
  run.shares = shares;
  run.job_count = (uint32_t)min64(tasks, run.slot_count);
  run.share_count = (uint32_t)min64(run.job_count, MAX_SHARES);
  int64_t least = tasks / run.share_count, extra = tasks % run.share_count, begin = 0;
  for (uint32_t i = 0; i < run.share_count; i++) {
    atomic_init(&shares[i].next, begin);
    shares[i].end = begin += least + (i < extra);
  }
  executor->parallel_for(executor->user, run.job_count, run_job, &run);
}

void image_run(const image *i, const uint8_t *mapped_code, void *const *parameters, void *shared,
               void *scratch, const ts_executor *executor) {
  phase_run run = {.parameters = parameters,
                   .shared = shared,
                   .scratch = scratch,
                   .slot_bytes = (size_t)round_up(i->scratch_bytes, BUFFER_ALIGNMENT),
                   .slot_count = executor_threads(executor)};
  for (int p = 0; p < i->phase_count; p++) {
    int64_t tasks = i->phases[p].tasks;
    run.function = (phase_function)(mapped_code + i->phases[p].entry);
    if (tasks > 1 && run.slot_count > 1)
      run_in_parallel(run, tasks, executor);
    else if (tasks > 0)
      run.function(parameters, shared, scratch_slot(&run, 0), 0, tasks);
  }
}
