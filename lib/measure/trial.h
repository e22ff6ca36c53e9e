/* Sets the terms of a candidate's trial: its module, its time limit and the state of the caches. */
#pragma once

#include "measure/reference.h"

/* The one-kernel module of an image, which parts_fault then checks against the kernel. The image
 * must have the kernel's number of parameters. */
module_parts trial_parts(arena *a, const reference *r, const image *i);
/* The longest that a candidate's trial may take, on a device that many times slower than this. */
double trial_timeout(const reference *r, const candidate *c, double slowness);
/* A candidate's trial, for a runner. */
run_exchange trial_exchange(const reference *r, const candidate *c, bool timed, double slowness);
