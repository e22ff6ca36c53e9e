/* A sum of products seen as matrices, and the tiles that a block and a thread take of those. */
#pragma once

#include "lower/warps.h"
#include "search/gpu/gpu.h"

enum { LEFT, RIGHT };

typedef struct factor {
  const operand *source; /* its largest load, or null */
  bool is_free;          /* whether that is of a constant which may still be laid out */
  bool is_turned;        /* whether its rows in shared memory run across the terms */
  int64_t bytes;         /* of an element there */
  int64_t width;         /* the elements that one access copies */
} factor;

typedef struct product {
  stage sum;
  int side;
  int64_t batches, lines[2], terms; /* the lines are the rows and the columns */
  int term_order[MAX_RANK];
  factor factors[2];
  mma_kind kind;
  int64_t step;     /* the terms that are taken together */
  int64_t lanes[2]; /* a warp's threads, along the rows and along the columns */
  bool in_warpgroups;
} product;

/* ---- product.c ---- */

/* Whether it sums products whose factors are each used often enough to be worth a tile. */
bool is_matrix_product(const stage *sum);
/* With a null `term_order`, it takes the order in which the terms lie in memory. */
product describe_product(const sketch *k, const stage *sum, int side, const int *term_order);
/* Whether the target has wgmma, and the copy engine can fetch both factors. */
bool suits_warpgroups(const sketch *k, const product *p);
/* Lays out the free factors as they will be copied. */
void lay_out_factors(sketch *k, const product *p);

/* ---- tiles.c ---- */

typedef struct tile {
  int64_t block[2], own[2]; /* the lines of a block, and of a thread */
  int64_t steps;            /* for each turn of the pipeline */
  int64_t stages, splits;
} tile;

/* A product, perhaps with an earlier one whose results are its left factor and never leave the
 * block. */
typedef struct job {
  const product *last, *first;
} job;

int64_t tile_threads(const tile *t);
/* Those of its pipeline that the product has a use for. */
int64_t stages_of(const product *p, const tile *t);
/* The elements that are left free after each row of a factor in shared memory. */
int64_t row_spare(const product *p, int which);
/* The tile of the first product, which has the same warps and spans all its columns. */
tile first_tile(const job *j, const tile *last);
/* With the best tile, or infinity if none fits. */
double job_cycles(const target *t, const job *j);
/* Refuses a tile that does not fit a block. */
tile decide_tile(sketch *k, const job *j);
