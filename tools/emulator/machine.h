/* The state of the block that is running, and of its warps. */
#pragma once

#include "emulator/launch.h"

/* For what is copied into its callers so that their constants simplify its loops. */
#define INLINE static inline __attribute__((always_inline))

enum { WARPGROUP_THREADS = 4 * LANES, MOST_WARPGROUPS = MOST_THREADS / WARPGROUP_THREADS };

typedef struct shadow_cell shadow_cell;
typedef struct mbarrier mbarrier;
typedef struct proxy proxy;
typedef struct register_use register_use;

typedef struct watched_region {
  region region;
  shadow_cell **pages; /* null, as is each page, until the launch writes there */
} watched_region;

/* A thread's groups of asynchronous copies, counted from the start of the block. */
typedef struct copy_groups {
  uint32_t committed, arrived;
  uint32_t published; /* those that had arrived at the last barrier */
} copy_groups;

/* All but the newest `pending` groups then count as there. */
static inline void groups_wait(copy_groups *g, uint32_t pending) {
  if (g->committed - g->arrived > pending)
    g->arrived = g->committed - pending;
}

typedef struct warpgroup {
  copy_groups groups; /* of wgmmas */
  uint32_t fences;
  register_use *uses; /* of each slot */
} warpgroup;

typedef struct block {
  arena *arena;
  const launch *launch;
  uint32_t number;
  /* A new epoch starts with each block and at each barrier. The launch's first is 1. */
  uint32_t epoch, first_epoch;
  watched_region *regions; /* by address */
  int region_count;
  char *shared, *local;
  shadow_cell *shared_shadow;
  unsigned global_shift, shared_shift; /* the logarithms of the kernel's grains */
  copy_groups groups[MOST_THREADS];
  /* The rest is for a kernel that uses the asynchronous proxy. */
  arena *own; /* ends with the block */
  proxy *proxy;
  mbarrier *mbarriers;
  warpgroup warpgroups[MOST_WARPGROUPS];
  uint32_t events; /* counts what may have let a thread go on, other than barriers */
} block;

typedef uint64_t lane_values[LANES];

struct warp {
  block *block;
  lane_values *slots;
  int first_thread;
  lane_set live, waiting;
  lane_set stalled;    /* at an mbarrier */
  int counters[LANES]; /* the next instruction of each lane that is not running */
};

static inline int first_lane(lane_set lanes) { return __builtin_ctz(lanes); }

#define FOR_LANES(lane, lanes)                                                                     \
  for (lane_set rest_ = (lanes), (lane) = 0;                                                       \
       rest_ && ((lane) = (lane_set)first_lane(rest_), true); rest_ &= rest_ - 1)

/* Who does something, and where in the PTX. */
typedef struct actor {
  block *block;
  int thread, line;
} actor;

static inline actor actor_at(const warp *w, const instruction *i, unsigned lane) {
  return (actor){w->block, w->first_thread + (int)lane, i->line};
}

PRINTF_LIKE(2) _Noreturn void actor_fail(actor who, const char *format, ...);
