/* Puts numbers in the place of the sizes that a program reads from its inputs. */
#pragma once

#include "ir/program.h"

/* The tensor's value in that row, if it is a size. Otherwise gives `load`, which reads it. */
const expr *size_or_load(arena *a, const tensor *t, int row, const expr *load);

/* The program at the sizes of row 0, where masks mostly vanish. It shares its tensors with `p`, and
 * has the same stages, so a trace for it suits `p` too. */
const program *at_largest_size(arena *a, const program *p);
