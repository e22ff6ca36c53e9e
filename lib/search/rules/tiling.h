/* A reduction seen as a matrix of results, and one way to tile it.
 *
 * The columns are the space axis that vectors run along, and the rows are all the other space axes.
 * A task computes a block of them, tile by tile, and a tile stays in registers while it runs
 * through the reduction, or through one slice of it. */
#pragma once

#include "search/rules/operands.h"

/* Where an operand that is not constant is read from. */
typedef enum staging {
  STAGE_IN_PLACE,
  STAGE_PER_TASK, /* each task computes or copies the part that it reads */
  STAGE_AHEAD,    /* an earlier phase computes or copies all of it */
} staging;

enum { MAX_STAGED = 2 };

typedef struct staged_operand {
  int operand;
  bool computed;      /* by a stage of this kernel, such as padding, so that it needs no copy */
  double ahead_bytes; /* that staging it ahead costs */
  bool recurs; /* in other bands, and in vectors, so that once packed it is much like weights */
} staged_operand;

typedef struct tiling_problem {
  const setting *setting;
  bool in_band;
  stage stage; /* in a band, with the space of its part */
  /* The axes, as bits, of which a discovered kernel's block or step has only a part. Panels that
   * are packed for all of them must divide that. */
  unsigned parted;
  operands operands;
  int column;
  /* The axes with more than one value, outermost first. Rows that share a vector operand go last,
   * and so do the terms that lie closest together. */
  int rows[MAX_RANK], row_count;
  int terms[MAX_RANK], term_count;
  int sliced;   /* the longest reduction axis */
  int adjacent; /* the space axis along which results lie side by side in memory */
  staged_operand staged[MAX_STAGED];
  int staged_count;
  /* The instructions that fold one vector of terms, and that prepare one vector for all rows. */
  int fold_instructions, decoding_instructions;
} tiling_problem;

typedef enum knob {
  KNOB_VECTORS,      /* across a tile */
  KNOB_ROWS,         /* of a tile, or as many as the registers then allow */
  KNOB_UNROLL,       /* of the innermost reduction loop */
  KNOB_ROW_PARTS,    /* blocks down the rows */
  KNOB_COLUMN_PARTS, /* blocks across the columns */
  KNOB_SLICES,       /* of the reduction */
  KNOB_TILE_ORDER,   /* 1 if a block goes panel by panel, and 0 if it goes row by row */
  KNOB_TASK_ORDER,   /* the same for the blocks */
  KNOB_PREFETCH,     /* of the constants that vectors are loaded from */
  KNOB_STAGING,      /* one for each staged operand */
  KNOB_COUNT = KNOB_STAGING + MAX_STAGED
} knob;

typedef struct tiling {
  int64_t knobs[KNOB_COUNT];
  /* What follows from them, for each axis. */
  int64_t tile[MAX_AXES], block[MAX_AXES];
} tiling;

/* ---- tiling.c ---- */

/* False if the stage is no such reduction. */
bool tiling_problem_of(const sketch *k, const scheduled_stage *st, tiling_problem *problem);
void tiling_choices(const tiling_problem *p, choices all[KNOB_COUNT]);
/* The rows that a tile of so many vectors across has room for. */
int64_t tiling_most_rows(const tiling_problem *p, int64_t vectors);
/* Fills in `tile` and `block` from the knobs. */
void tiling_resolve(const tiling_problem *p, const choices *rows, tiling *t);
/* Whether the tile is finished as soon as it is computed, rather than with its whole block. */
static inline bool tiling_is_direct(const tiling_problem *p, const tiling *t) {
  return t->tile[p->adjacent] > 1 && t->block[p->sliced] >= stage_axis_extent(&p->stage, p->sliced);
}

/* ---- tiling_model.c ---- */

/* The estimate for a tiling that has been resolved. */
double tiling_cycles(const tiling_problem *p, const tiling *t);

/* ---- tiling_start.c ---- */

/* The tiling with the fewest estimated cycles that a descent finds. */
tiling tiling_start(const tiling_problem *p, const choices all[KNOB_COUNT]);
/* The best with the register tile that ranks so many places behind the start's, or else last. */
tiling tiling_template(const tiling_problem *p, const choices all[KNOB_COUNT], int rank);

/* ---- packing.c ---- */

/* The digits of the fold's axes, in the order of its loops. `task` and `panel` are the loops over
 * blocks and over what a prefetch looks one step ahead of. */
typedef struct tiled_nest {
  int fold;
  place task, panel;
  digit digits[MAX_LOOPS];
  int digit_count;
} tiled_nest;

/* Packs the constants, and stages the other operands. */
void arrange_operands(sketch *k, const tiling_problem *p, const tiling *t, const tiled_nest *nest);
