/* Programs that differ only in their numbers, and the one program that stands for them all. */
#pragma once

#include "ranges/family.h"

/* A program with its numbers apart: the extents of each tensor, and then for each stage those of
 * its reduction, and the constants of its formulas in the order of expr_visit. */
typedef struct skeleton {
  const program *program;
  uint64_t hash; /* of all else, but for names and the contents of constant tensors */
  int64_t *numbers;
  int count;
} skeleton;

skeleton skeleton_of(arena *a, const program *p);

typedef struct kin {
  arena *arena;
  skeleton first;
  int rows;
  int64_t **columns; /* for each number: its value in each row, or null if that never changes */
  writer *tables;    /* likewise for each constant tensor, in its largest shape; or empty */
  tensor *tensors;   /* the first program's, but with each constant at its largest */
} kin;

/* The kin keeps pointers into its first skeleton, and into no other. */
kin kin_create(arena *a, const skeleton *first);
/* Adds a row, unless the program differs in more than numbers and small constants. */
bool kin_admit(arena *scratch, kin *k, const skeleton *s);

variant generalize(arena *a, const kin *k);
