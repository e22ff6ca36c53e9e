/* Times a candidate that has been found right. */
#include "runner/sample.h"

#include "base/pages.h"
#include "measure/sampling.h"
#include "runner/caches.h"
#include "runner/crowd.h"

#include <string.h>

/* Larger weights come from memory whether or not another instance has just read them. */
enum { MAX_COPIED_BYTES = 256 << 20 };

/* ---- Other instances ---- */

typedef struct neighbour {
  const launch *launch;
  void **parameters;
  void *shared, *scratch;
  bool has_own_weights;
} neighbour;

/* In a server, the others are at other layers, so cold weights are not shared with them. */
static neighbour *neighbour_create(arena *a, const launch *l, const timing *t) {
  size_t bytes = 0;
  for (int i = 0; i < l->kernel->count; i++)
    bytes += l->buffers[i]->size;
  neighbour n = {l, COPY_ARRAY(a, void *, l->parameters, l->kernel->count),
                 pages_alloc(a, l->shared->size), pages_alloc(a, l->scratch->size),
                 t->weights == WEIGHTS_IN_MEMORY &&
                     bytes * (size_t)t->neighbours <= MAX_COPIED_BYTES};
  for (int i = 0; i < l->kernel->count; i++)
    if (l->kernel->values[i].kind != VALUE_CONSTANT || n.has_own_weights)
      n.parameters[i] =
          memcpy(pages_alloc(a, l->buffers[i]->size), l->parameters[i], l->buffers[i]->size);
  return COPY_ARRAY(a, neighbour, &n, 1);
}

static void run_neighbour(void *data) {
  const neighbour *n = data;
  const launch *l = n->launch;
  for (int i = 0; n->has_own_weights && i < l->kernel->count; i++)
    if (l->kernel->values[i].kind == VALUE_CONSTANT)
      caches_evict(n->parameters[i], l->buffers[i]->size);
  image_run(l->image, l->code, n->parameters, n->shared, n->scratch, NULL);
}

/* ---- The candidate ---- */

typedef struct timed_launch {
  const launch *launch;
  const timing *timing;
  fence *filler;
} timed_launch;

static void run(void *data) { launch_run(((const timed_launch *)data)->launch); }

static void cool(arena *a, void *data) {
  const timed_launch *t = data;
  caches_prepare(a, t->launch, t->timing, t->filler);
}

ts_measurement sample_launch(arena *a, const launch *l, const timing *t, const core_list *cores,
                             fence *filler) {
  arena *crowd = arena_child(a);
  void **neighbours = NEW_ARRAY(crowd, void *, t->neighbours);
  for (int i = 0; i < t->neighbours; i++)
    neighbours[i] = neighbour_create(crowd, l, t);
  crowd_start(crowd, cores, run_neighbour, neighbours, t->neighbours);
  timed_call call = {run, t->weights == WEIGHTS_WARM ? NULL : cool, &(timed_launch){l, t, filler}};
  ts_measurement m = sample_call(a, &call, t->best_seconds);
  arena_release(crowd);
  return m;
}
