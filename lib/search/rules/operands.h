/* How a stage's loads move through memory as each of its axes advances. */
#pragma once

#include "search/sketch.h"

/* How a load moves from lane to lane of a vector along an axis. */
typedef enum motion {
  MOTION_NONE,      /* one element serves every lane */
  MOTION_ADJACENT,  /* one vector load */
  MOTION_SCATTERED, /* a gather */
} motion;

typedef struct operand {
  const expr *load;
  const tensor *tensor;
  motion motions[MAX_AXES];
  bool follows[MAX_AXES]; /* whether the axis moves it at all */
  /* How far each index moves for a step of each axis, on average, and how far the offset does. */
  double slopes[MAX_RANK][MAX_AXES];
  double strides[MAX_AXES];
  double reuse; /* how often each element of a copy of it would be read */
} operand;

typedef struct operands {
  operand *items; /* the distinct loads */
  int count;
  int lanes; /* of a vector of the stage's widest type */
} operands;

operands stage_operands(const sketch *k, const stage *definition);

static inline int operand_dimension(const operand *o, int axis) {
  return load_dimension(o->load, axis);
}
/* Whether a layout could make vectors along the axis adjacent at no cost when the kernel runs. */
bool operand_repacks_freely(const operand *o, int axis);
/* How often a stage with this space reads each element that it reads at all. */
double operand_reuse(const operand *o, const shape *space);
/* The bytes that it touches while each axis covers `sizes` values. */
double operand_footprint(const operand *o, int axis_count, const int64_t *sizes);

/* The estimated cycles per term, when vectors run along this axis. */
double cycles_per_term(const stage *definition, const operands *o, int axis);
/* The axis from `first` up to `end` that is best by that estimate, or -1 if all have one value. */
int best_vector_axis(const stage *definition, const operands *o, int first, int end);
