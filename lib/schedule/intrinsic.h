/* Tensor intrinsics: small computations that come with their own code. See extend.h. */
#pragma once

#include "ir/program.h"

/* A list. Each is known to traces by its name, and to the loop IR by its place in the list. */
typedef struct intrinsic {
  const char *name;
  const program *description;
  const char *implementation;
  const struct intrinsic *next;
} intrinsic;

/* Checks it, copies all of it into the arena, and gives the list with it in front. */
const intrinsic *intrinsic_add(arena *a, const intrinsic *list, const char *name,
                               const program *description, const char *implementation);

void intrinsics_write(writer *w, const intrinsic *list);
const intrinsic *intrinsics_read(reader *r);
