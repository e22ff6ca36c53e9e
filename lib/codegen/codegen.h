/* Turns the loop IR into machine code. Only the compiler program links this, and so LLVM. */
#pragma once

#include "lower/lower.h"
#include "runtime/image.h"
#include "target/target.h"

/* Raise it with any change to schedules, lowering or generation that gives a trace other code:
 * stored measurements then become hints. */
enum { CODE_REVISION = 1 };

/* The release, CODE_REVISION, and the version of the LLVM that is loaded. */
const char *generator_version(arena *a);

/* Lowers and generates each of the target's versions. The same arguments always give the same
 * bytes. The trace and `trimmed` may be null, as for lower_trimmed. */
image compile_trace(arena *a, const program *p, const char *trace, const target *t,
                    const trimming *trimmed);

/* For a kernel that is lowered already, and a target of one version. */
image generate_image(arena *a, const loop_kernel *k, const target *t);

/* The instructions of an image as text, under a label for each phase. */
const char *disassemble_image(arena *a, const image *i, const target *t);
