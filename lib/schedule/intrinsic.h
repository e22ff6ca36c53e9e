/* Tensor intrinsics: small computations that come with their own code. See extend.h. */
#pragma once

#include "ir/program.h"

enum { MAX_INTRINSIC_INPUTS = 8, MAX_INTRINSIC_ELEMENTS = 256 };

/* A list. Traces know each by its name, and the loop IR by its number. */
typedef struct intrinsic {
  const char *name;
  int number;
  const program *description;
  const char *implementation;
  const expr *loads[MAX_INTRINSIC_INPUTS]; /* of each input, in the description's formula */
  int input_count;
  const struct intrinsic *next;
} intrinsic;

/* Checks it, copies all of it into the arena, and gives the list with it in front. */
const intrinsic *intrinsic_add(arena *a, const intrinsic *list, const char *name,
                               const program *description, const char *implementation);

const intrinsic *intrinsic_numbered(const intrinsic *list, int64_t number);

/* Whether `value` is the description's formula, with some expression in the place of each input.
 * Those are left in `operands`. The expression for an input may use variables[axis] only if the
 * input follows that axis; without `variables`, it may use any. */
bool intrinsic_matches(const intrinsic *i, const expr *value, const int *variables,
                       const expr *operands[MAX_INTRINSIC_INPUTS]);

void intrinsics_write(writer *w, const intrinsic *list);
const intrinsic *intrinsics_read(reader *r);
