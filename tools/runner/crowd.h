/* Keeps other cores busy, as the other instances in a server do. */
#pragma once

#include "runner/threads.h"

/* One run of an instance. */
typedef void crowd_work(void *instance);

/* Has a thread of its own repeat the work on each instance, until the arena is released. */
void crowd_start(arena *a, const core_list *cores, crowd_work *work, void *const *instances,
                 int count);
