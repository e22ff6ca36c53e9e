/* What a kernel's outline does: the counts behind both the analytic estimate and the features. */
#pragma once

#include "ir/facts.h"
#include "lower/loops.h"
#include "target/target.h"

enum { PRIVATE_CACHES = 2 };

/* A loop's extent, over the times that the loop runs at all. */
typedef struct trips {
  double most, mean;
  double steps; /* the mean number of vectors that cover it */
} trips;

trips count_trips(arena *a, const facts *known, const expr *extent, int64_t lanes);

typedef struct footprint {
  int buffer;
  double bytes;
} footprint;

/* A loop. Outermost are two that the IR leaves implicit: the repeated runs of the kernel, as one
 * iteration, and in it the tasks that one thread takes. */
typedef struct level {
  struct level *outer;
  loop_kind kind;
  int variable;
  int lanes;
  trips trips;
  footprint *touched; /* by one iteration, in all the statements in it */
  int touched_count;
} level;

typedef enum stride_class {
  STRIDE_NONE,
  STRIDE_UNIT,
  STRIDE_CONSTANT,
  STRIDE_IRREGULAR
} stride_class;

typedef struct access {
  int buffer;
  const expr *offset;
  linear sum;
  bool masked, prefetched;
  double count;        /* of instructions in one tile */
  stride_class stride; /* along the innermost loop */
  double crowding;     /* the tile's rows over those that the cache sets they fall in can hold */
  double *bytes;       /* touched by the write's innermost n loops, for each n */
  double missed[PRIVATE_CACHES]; /* bytes that one thread brings into each cache */
} access;

/* A write statement. Its tile is the unrolled and vector loops directly around it. */
typedef struct work {
  int phase;
  level *innermost;
  level *serial; /* the innermost loop outside the tile */
  int depth;
  access *accesses; /* the written one first */
  int access_count;
  bool folds;
  int lanes;
  double tiles;                                  /* that the busiest thread runs */
  double steps, elements, unroll;                /* of one tile */
  double residence;                              /* tiles for which the results stay in registers */
  double arithmetic, special, logic, prefetches; /* instructions in one tile */
  double compute_cycles, near_cycles, far_cycles;
  double share; /* of its loops' iterations, in which the conditions around it hold */
} work;

typedef struct survey {
  const loop_kernel *kernel;
  const target *target;
  int threads;
  bool cold_weights;
  work *works;
  int work_count;
} survey;

/* These fill in the survey in turn. */
void survey_statements(arena *a, survey *s);
void survey_caches(arena *a, survey *s);
/* It gives the whole kernel's cycles. */
double survey_cycles(survey *s);

/* The loads of one tile, with a gather counted by its lanes. */
double work_loads(const survey *s, const work *w);

static inline double work_cycles(const work *w) {
  return w->compute_cycles + w->near_cycles + w->far_cycles;
}

static inline double element_bytes(const survey *s, const access *x) {
  return (double)ts_type_size(s->kernel->buffers[x->buffer].type);
}
