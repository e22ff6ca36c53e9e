/* Starts the threads of one trial, each on a core of its own. */
#include "runner/threads.h"

#include "runtime/executor.h"

#include <pthread.h>
#include <sched.h>

#ifdef HAVE_HWLOC
#include <hwloc.h>

static void destroy_topology(void *topology) { hwloc_topology_destroy(topology); }

core_list cores_find(arena *a) {
  hwloc_topology_t topology;
  if (hwloc_topology_init(&topology) != 0)
    arena_fail(a, TS_ERROR_MEMORY, "out of memory for this machine's topology");
  arena_defer(a, destroy_topology, topology);
  hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM |
                                         HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_CPUBINDING);
  int *cpus = NULL, count = 0;
  if (hwloc_topology_load(topology) == 0)
    for (hwloc_obj_t core = NULL;
         (core = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_CORE, core));)
      PUSH(a, cpus, count, hwloc_bitmap_first(core->cpuset));
  return (core_list){cpus, count};
}
#else
core_list cores_find(arena *a) {
  (void)a;
  return (core_list){0};
}
#endif

typedef struct pinning {
  const core_list *cores;
  int first_core;
  pthread_barrier_t all_pinned; /* keeps any thread from taking two of the jobs */
} pinning;

static void pin_thread(void *data, uint32_t index) {
  pinning *p = data;
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  CPU_SET(p->cores->cpus[(p->first_core + (int)index) % p->cores->count], &cpus);
  sched_setaffinity(0, sizeof cpus, &cpus);
  pthread_barrier_wait(&p->all_pinned);
}

static void unpin(void *cpus) { sched_setaffinity(0, sizeof(cpu_set_t), cpus); }

static void pin(arena *a, const core_list *cores, const ts_executor *executor) {
  cpu_set_t *allowed = NEW(a, cpu_set_t);
  if (sched_getaffinity(0, sizeof *allowed, allowed) != 0 ||
      CPU_COUNT(allowed) < (int)executor->threads)
    return;
  arena_defer(a, unpin, allowed);
  /* To start where the system has put us keeps two tuners on one machine apart. */
  pinning p = {.cores = cores};
  for (int here = sched_getcpu(); p.first_core < cores->count && cores->cpus[p.first_core] != here;)
    p.first_core++;
  pthread_barrier_init(&p.all_pinned, NULL, executor->threads);
  executor->parallel_for(executor->user, executor->threads, pin_thread, &p);
  pthread_barrier_destroy(&p.all_pinned);
}

const ts_executor *threads_start(arena *a, const core_list *cores, int threads) {
  if (threads == 1)
    return NULL;
  const ts_executor *executor = executor_start(a, (uint32_t)threads);
  if (threads <= cores->count)
    pin(a, cores, executor);
  return executor;
}
