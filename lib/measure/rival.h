/* Checks and times calls in this process that compute one program, in turns. */
#pragma once

#include "measure/judge.h"
#include "measure/sampling.h"

typedef struct contender {
  timed_call call;
  fence **buffers; /* from operands_create: those that the call works on */
  ts_measurement measurement;
} contender;

/* The parameters of a reference that is the only one of its judge, and so keeps its buffers. */
const kernel_data *rivals_kernel(const reference *r);

/* Fills in each measurement, with its samples sorted. */
void rivals_compare(arena *a, const kernel_data *k, contender *contenders, int count);
