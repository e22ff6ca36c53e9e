/* The first step of lowering: each stage's place, region and loop variables. */
#pragma once

#include "ir/simplify.h"
#include "lower/lower.h"
#include "lower/warps.h"
#include "schedule/schedule.h"

/* The condition value < limit, which cuts a tile short at the end of an axis. */
typedef struct constraint {
  const expr *value;
  int64_t limit;
} constraint;

/* A constraint that only saves work, on the loops that reduce or else on the others. */
typedef struct stop {
  constraint constraint;
  bool reduces;
} stop;

/* How one stage runs. Its expressions are over the loop IR's variables. */
typedef struct nest {
  const scheduled_stage *stage;
  /* The part of its space that it computes each time: `region` from `start` on, as far as
   * the space goes. */
  const expr *start[MAX_RANK];
  shape region;
  bool unread;
  int first_variable;            /* the loop at depth d binds first_variable + d */
  int64_t extents[MAX_LOOPS];    /* by depth, for a full tile */
  const expr *axes[MAX_AXES];    /* the value of each of its axes */
  const expr *values[MAX_TUPLE]; /* its formulas, with those values put in */
  constraint *constraints;
  stop *stops;
  int constraint_count, stop_count;
  const facts *known; /* the ranges of its variables, and of those around it */
} nest;

typedef struct nests {
  const schedule *schedule;
  nest *nests;     /* in the order of the schedule's stages */
  nest **producer; /* of each tensor, or null */
  int *buffer;     /* of each tensor that is stored */
  loop_kernel *kernel;
  const trimming *trimming; /* or null */
  const expr **sizes;       /* what the first bindings stand for in formulas */
  int size_count;
  bool on_gpu;
} nests;

static inline const loop *loop_at(const nest *n, int depth) {
  return stage_loop_at(n->stage, depth);
}

/* Whether there is no element to compute, and whether there is no term to fold. */
static inline bool nest_is_empty(const nest *n) {
  return n->unread || shape_elements(&n->region) == 0;
}
static inline bool nest_is_idle(const nest *n) {
  return nest_is_empty(n) || shape_elements(&n->stage->definition.reduction) == 0;
}

/* The variable that the loop at that place binds. */
int place_variable(const nests *all, place where);

/* Sets `start` and `region` to cover all that later nests read of this one, at its place. */
void infer_region(arena *a, const nests *all, nest *n);
/* Sets the rest, once the region is known. */
void assign_variables(arena *a, nests *all, nest *n);

/* Gives each stored tensor a buffer. */
void declare_buffers(arena *a, nests *all);
const expr *element_offset(arena *a, const nests *all, int tensor, const expr *const *indices);
/* Turns loads into reads, masked where only a select keeps them in range. */
const expr *lower_loads(arena *a, const nests *all, const facts *known, const expr *e);

/* The hints that go with one evaluation of the nest's formulas. They stand inside its loops up to
 * the depth returned. */
int prefetch_depth(const nest *n);
const statement *prefetch_hints(arena *a, const nests *all, const nest *n);

/* ---- blocks.c: what a nest needs on a GPU. Elsewhere each leaves its body as it is. ---- */

/* Fails if the nest has a mark that the machine has no use for, or too many threads. */
void check_marks_fit(arena *a, const nests *all, const nest *n);
/* Of the block that runs a stage at the root. */
int block_threads(const nests *all, const nest *n);
struct bound bound_of(const nest *n, int depth);
/* If the threads part ways at that depth, keeps out those that have no work. */
const statement *enter_threads(arena *a, const nests *all, const nest *n, int depth,
                               const statement *body);
/* The life of a guest's buffers, in which it is made and then used. */
const statement *guest_life(arena *a, const nests *all, const nest *guest, const statement *making,
                            const statement *using);

/* ---- pipeline.c ---- */

/* Turns a loop that uses its guests into a pipeline, which makes them ahead. */
const statement *pipelined(arena *a, const nests *all, const statement *loop, int stages,
                           int guest_count, const nest *const *guests, const statement *making);
/* The same, with the copy engine making the guests. */
const statement *pipelined_by_engine(arena *a, const nests *all, const nest *host,
                                     const statement *loop, int stages, int guest_count,
                                     const nest *const *guests);

/* ---- engine.c ---- */

/* Adds the guest's tensor map, and gives the statement that fetches its region. */
const statement *fetch_box(arena *a, const nests *all, const nest *host, const nest *guest,
                           const expr *arrivals);
/* `operand` may be null. */
const statement *engine_step(arena *a, engine_action action, const expr *arrivals,
                             const expr *operand);

/* ---- trim.c: all but bind_sizes need a trimming ---- */

/* The first comes before any other variable, and the second after the buffers. */
void declare_bindings(arena *a, nests *all);
void define_bindings(arena *a, nests *all);
const expr *bind_sizes(arena *a, const nests *all, const expr *e);
void find_stops(arena *a, const nests *all, nest *n);
/* The loop may end early after any multiple of so many iterations, or not at all if this is 0. */
int64_t stop_step(const nests *all, const nest *n, const stop *s, int depth);
