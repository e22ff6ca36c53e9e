/* One run of an image, as a flat block that a program on another CPU can carry out too. */
#pragma once

#include "runtime/image.h"

/* `items` has the phases and then the parameters. The code and the parameters' bytes follow. */
typedef struct job {
  int64_t phase_count, parameter_count, code_bytes, shared_bytes, scratch_bytes;
  bool at_end;     /* whether each buffer ends at a guard page, or else starts at one */
  bool one_by_one; /* whether each task is called alone, the last first */
  union {
    image_phase phase;
    int64_t parameter_bytes;
  } items[];
} job;

/* The descriptor at which the program of job_main.c finds its job. */
enum { JOB_FILE = 100 };

static inline char *job_code(job *j) {
  return (char *)(j->items + j->phase_count + j->parameter_count);
}

/* Updates the parameters in place. It needs only libc, and aborts if that fails it. */
void job_run(job *j);
