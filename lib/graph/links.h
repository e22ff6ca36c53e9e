/* The edges of a program's graph: which stage makes each tensor, and which stages read it. */
#pragma once

#include "ir/program.h"
#include "ir/simplify.h"

typedef struct tensor_links {
  int producer; /* -1 for inputs and constants */
  int reader_count;
  int *readers; /* distinct stages, in order */
} tensor_links;

/* One for each tensor. */
const tensor_links *link_tensors(arena *a, const program *p);

typedef struct load_list {
  int count;
  const expr **items;
} load_list;

/* Every load in the stage's values, those inside indices too. */
load_list stage_loads(arena *a, const stage *s);

/* Whether a load of a tensor of this shape takes the very element that the stage is computing. */
bool load_is_in_place(const expr *load, const shape *loaded, const stage *s);
/* Whether the stage takes each element of the tensor once, with its axes in any order. */
bool load_is_permuted(const expr *load, const shape *loaded, const stage *s);

/* The one dimension of a load that the axis moves, if it runs through that from end to end; or -1.
 */
int dimension_along(const program *p, const stage *s, const expr *load, int axis);

/* The longest reduction axis that so runs through both loads, or -1. */
int common_axis(const program *p, const stage *s, const expr *x, const expr *y);
/* The space axes, as bits, that share an index with a reduction axis, as a window's do. */
unsigned sliding_axes(arena *a, const stage *s);
/* Whether each index is an axis or a number. */
bool load_is_plain(const expr *load);
/* The formula of the loaded element, if a small stage that does not reduce computes it; or null. */
const expr *formula_of_load(arena *a, const program *p, const tensor_links *links,
                            const expr *load);
/* For each tensor, whether it depends on no input. */
const bool *find_fixed(arena *a, const program *p);
