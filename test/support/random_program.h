/* Small random programs of every structure, for differential tests. */
#pragma once

#include "support/buffers.h"

enum { RANDOM_PROGRAM_STAGES = 5, RANDOM_PROGRAM_OPERATIONS = 50000 };

/* A valid program within those limits. On the inputs of random_buffers it is well conditioned:
 * every correct schedule gives outputs that output_difference accepts. */
const program *random_program(arena *a, random_state *r);
