/* Winograd's algorithm with four points on packed codes, which is exact.
 *
 * The maps only add and subtract, so they work on a word as the one number low + 65536 * high, and
 * the products are those of pairs. The weights' map halves them, so they are doubled for each
 * window, and the results halved. */
#pragma once

#include "ir/program.h"

enum { WORD_POINTS = 4 };

/* How many pairs a word of this product makes, or 0 if there is no such form of it. */
int pairs_in_word(opcode product);
/* Whether the sum's results still fit an i32 when they are doubled twice. */
bool words_have_room(const stage *sum);

/* The first or the second pair of a word of codes, as a number; and such a number as a pair. */
const expr *number_of_word(arena *a, opcode product, const expr *word, int which);
const expr *pair_of_number(arena *a, const expr *number);

/* Maps words by filter, channel and taps. A filter's first pairs come before its second ones. */
const int32_t *map_word_weights(arena *a, opcode product, const tensor *words, unsigned dimensions);
