/* A copy of a program that a pass edits, and parts of it cut out as programs of their own. */
#pragma once

#include "graph/plan.h"

typedef struct draft {
  arena *arena;
  program program; /* its tensors and stages are the two arrays below */
  tensor *tensors;
  stage *stages;
  int *local; /* each tensor's number in the last excerpt that had it */
} draft;

draft *draft_create(arena *a, const program *p);
int draft_add_tensor(draft *d, tensor t);

/* For a pass that adds stages: it copies the program's own over, one by one, among the new. */
draft *draft_without_stages(arena *a, const program *p);
void draft_add_stage(draft *d, stage s);
/* Adds a stage with a new temporary as its result, which is named after `model`, and gives that. */
int draft_add_step(draft *d, int model, stage s);

/* The stages as a program whose tensors are numbered in the order of their first use. A result is
 * an output if `exported` says so of its number in the draft, or is null. It has no name yet. */
planned_kernel draft_excerpt(draft *d, const stage *stages, int count, const bool *exported);

/* Interprets a stage that reads only constants, and gives a new buffer for each result. */
void draft_evaluate(draft *d, const stage *s, void **results);

/* Replaces each value of the stage by map(value). It leaves the stage alone if that would pass a
 * limit on expressions, or give an index that the validator cannot prove to be in range. */
void draft_try_rewrite(draft *d, stage *s, expr_mapper map, void *data);
