/* Turns the kernels that were tuned at a variant's largest size into code for all its sizes. */
#pragma once

#include "graph/assemble.h"
#include "measure/judge.h"
#include "ranges/family.h"

typedef struct trimmed_plan {
  const plan *plan; /* with the general form of each kernel */
  kernel_set set;
  /* For each launch, the values by size of its image's last parameter; or one with no data, if the
   * image has only its kernel's own. */
  const module_value *limits;
} trimmed_plan;

typedef struct trimmer {
  const family *family;
  const target *target;
  compiler_pool *compilers;
  judge *judge;
} trimmer;

/* Each kernel is compiled under its tuned trace, and checked at two sizes if it can run here. */
trimmed_plan trim_plan(arena *a, const trimmer *t, int variant, const plan *p,
                       const kernel_set *tuned);
