/* Turns the loop IR into machine code. Only the compiler program links this, and so LLVM. */
#pragma once

#include "lower/loops.h"
#include "runtime/image.h"
#include "target/target.h"

/* Raise it with any change to schedules, lowering or generation that gives a trace other code:
 * stored measurements then become hints. */
enum { CODE_REVISION = 1 };

/* The release, CODE_REVISION, and the version of the LLVM that is loaded. */
const char *generator_version(arena *a);

/* The same kernel and target always give the same bytes. */
image generate_image(arena *a, const loop_kernel *k, const target *t);

/* The instructions of an image as text, under a label for each phase. */
const char *disassemble_image(arena *a, const image *i, const target *t);
