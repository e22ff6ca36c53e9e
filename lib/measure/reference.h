/* What the judge and its references hold, for the files of this folder alone. */
#pragma once

#include "measure/judge.h"
#include "measure/process.h"

struct judge {
  judge_options options;
  process *runner;
  uint64_t kernel_count; /* numbers the kernels that the runner is given */
};

struct reference {
  judge *judge;
  kernel_data kernel;
  double unscheduled_seconds;
};

bool judge_runs_here(const judge *j);

/* The one-kernel module of an image, which parts_fault then checks against the kernel. The image
 * must have the kernel's number of parameters. */
module_parts reference_parts(arena *a, const reference *r, const image *i);
/* The longest that a candidate's trial may take. */
double reference_timeout(const reference *r, const candidate *c);
