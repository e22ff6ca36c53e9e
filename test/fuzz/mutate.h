/* Seeded changes to an input, which favour the numbers at the edges of types and of limits. */
#pragma once

#include "base/bytes.h"
#include "base/random.h"

uint64_t edge_number(random_state *r);

/* Each writes the input with one change. */
void mutate_binary(writer *out, reader input, random_state *r);
void mutate_text(writer *out, reader input, random_state *r);
