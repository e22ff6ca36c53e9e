/* The threads of one trial. They end with it, so that none spins while the compilers work. */
#pragma once

#include "base/arena.h"

/* The cores that the process may use. */
typedef struct core_list {
  const int *cpus; /* one CPU of each; there are none in a runner built without hwloc */
  int count;
} core_list;

core_list cores_find(arena *a);

/* Lasts until the arena is released, and is null for one thread. If there are cores enough, each
 * thread is pinned to its own for that long. */
const ts_executor *threads_start(arena *a, const core_list *cores, int threads);
