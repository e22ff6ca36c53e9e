/* Gives the axes of all of a program's stages common names, as an einsum has. */
#pragma once

#include "ir/program.h"

enum { MAX_DIMS = 10, MAX_NAMED_STAGES = 64 };

typedef uint32_t dim_set;
static inline dim_set dim_bit(int dim) { return (dim_set)1 << dim; }
static inline bool dims_within(dim_set part, dim_set whole) { return !(part & ~whole); }
static inline int dim_count(dim_set dims) { return __builtin_popcount(dims); }

/* Each stage reads the others only at its own position. Axes of extent 1 have no name. */
typedef struct naming {
  const program *program; /* the given one, with the stages inlined that could not be named */
  ts_type type;           /* of all its temporaries */
  shape dims;             /* first come the output's, in its order */
  int output_rank;
  /* An axis that is read as axis / c, as the heads are where they share their keys, has two names:
   * that of the quotient, and that of the remainder. These are the second. */
  dim_set remainders;
  const expr *(*axes)[MAX_AXES]; /* of each stage, as formulas in which variable d is dim d */
} naming;

/* The program's last stage makes its one output. Fails with TS_ERROR_UNSUPPORTED or TS_ERROR_LIMIT
 * if it has no such names. */
const naming *name_axes(arena *a, const program *p);

/* The stage's value over the dims. */
const expr *named_value(arena *a, const naming *names, int stage);
/* Those that the expression uses. */
dim_set dims_of(const expr *e);
double dims_elements(const shape *extents, dim_set dims);

static inline dim_set output_dims(const naming *names) { return dim_bit(names->output_rank) - 1; }
