/* Keeps other cores busy, as the other instances in a server do. */
#include "runner/crowd.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

typedef struct member {
  crowd_work *work;
  void *instance;
  const core_list *cores;
  pthread_t thread;
  atomic_bool *ends;
  atomic_bool started;
} member;

/* A thread inherits the core that its maker is pinned to. */
static void use_any_core(const core_list *cores) {
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  for (int i = 0; i < cores->count; i++)
    CPU_SET(cores->cpus[i], &cpus);
  if (cores->count)
    sched_setaffinity(0, sizeof cpus, &cpus);
}

static void *keep_working(void *data) {
  member *m = data;
  use_any_core(m->cores);
  m->started = true;
  while (!*m->ends)
    m->work(m->instance);
  return NULL;
}

static void dismiss(void *data) {
  member *m = data;
  *m->ends = true;
  pthread_join(m->thread, NULL);
}

void crowd_start(arena *a, const core_list *cores, crowd_work *work, void *const *instances,
                 int count) {
  member *members = NEW_ARRAY(a, member, count);
  atomic_bool *ends = NEW(a, atomic_bool);
  for (int i = 0; i < count; i++) {
    members[i] = (member){work, instances[i], cores, .ends = ends};
    int failure = pthread_create(&members[i].thread, NULL, keep_working, &members[i]);
    if (failure)
      arena_fail(a, TS_ERROR_MEMORY, "cannot start a thread for another instance: %s",
                 strerror(failure));
    arena_defer(a, dismiss, &members[i]);
  }
  for (int i = 0; i < count; i++)
    while (!members[i].started)
      sched_yield();
}
