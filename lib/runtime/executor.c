/* The built-in executor, on pthreadpool. */
#include "base/integer.h"
#include "runtime/image.h"

#include <pthreadpool.h>
#include <sched.h>
#include <stdlib.h>

typedef struct job_call {
  ts_job job;
  void *data;
} job_call;

static void call_job(void *context, size_t index) {
  const job_call *call = context;
  call->job(call->data, (uint32_t)index);
}

/* With no flags, pthreadpool leaves the denormal mode alone, and its workers spin for a while
 * between calls, which is what makes a phase cheap to start. */
static void pool_parallel_for(void *pool, uint32_t count, ts_job job, void *data) {
  pthreadpool_parallelize_1d(pool, call_job, &(job_call){job, data}, count, 0);
}

/* The call fails only on a machine with more CPUs than a cpu_set_t holds. */
static uint32_t usable_cpus(void) {
  cpu_set_t cpus;
  return sched_getaffinity(0, sizeof cpus, &cpus) ? CPU_SETSIZE : (uint32_t)CPU_COUNT(&cpus);
}

ts_status ts_executor_create(uint32_t threads, ts_executor **executor, ts_error *error) {
  if (!executor)
    return error_set(error, TS_ERROR_INVALID, "the place for the executor is null");
  *executor = NULL;
  if (threads > MAX_THREADS)
    return error_set(error, TS_ERROR_LIMIT, "an executor may have %d threads, and not %u",
                     MAX_THREADS, threads);
  uint32_t cpus = usable_cpus();
  threads = threads ? threads : cpus;
  /* Spinning workers that outnumber the CPUs would cost each phase whole time slices. */
  pthreadpool_t pool = pthreadpool_create((size_t)min64(threads, cpus));
  ts_executor *made = malloc(sizeof *made);
  if (!pool || !made) {
    pthreadpool_destroy(pool);
    free(made);
    return error_set(error, TS_ERROR_MEMORY, "out of memory for %u threads", threads);
  }
  *made = (ts_executor){TS_EXECUTOR_SIZE, threads, pool, pool_parallel_for};
  *executor = made;
  return TS_OK;
}

void ts_executor_destroy(ts_executor *executor) {
  if (executor)
    pthreadpool_destroy(executor->user);
  free(executor);
}
