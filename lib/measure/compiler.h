/* A pool of compiler processes, which turn schedules into images. */
#pragma once

#include "ir/program.h"
#include "lower/lower.h"
#include "measure/helper.h"
#include "runtime/image.h"
#include "target/target.h"

#include <tensorsched/tensorsched.h>

typedef struct compiler_pool compiler_pool;

/* Up to `processes` compilers start when they are first needed, and end with the arena. */
compiler_pool *compiler_pool_create(arena *a, const helper_options *options, int processes);

typedef struct compilation {
  const program *program;
  const char *trace; /* null for no schedule at all */
  const target *target;
  double timeout_seconds;   /* 0 for a minute */
  const trimming *trimming; /* or null */

  /* TS_MEASURED if there is an image. Otherwise TS_CANCELLED, or a failure with a message, where
   * TS_REFUSED covers a compiler that crashed over it. */
  ts_outcome outcome;
  const char *message;
  image image;
  double seconds; /* what its compiler spent on it */
} compilation;

static inline bool compilation_failed(const compilation *job) {
  return job->outcome != TS_MEASURED && job->outcome != TS_CANCELLED;
}

/* Compiles in parallel, and returns when every compiler is idle again. Results live in `a`, which
 * need not be the pool's arena. Fails with TS_ERROR_HELPER if no compiler can be started. */
void compile_all(arena *a, compiler_pool *pool, compilation *jobs, int count);

/* Text that differs between any two compilers that may make different code of one trace. */
const char *compiler_version(arena *a, compiler_pool *pool);

/* The instructions of an image as text. */
const char *compiler_disassemble(arena *a, compiler_pool *pool, const image *i, const target *t);
