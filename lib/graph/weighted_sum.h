/* Recognises sums of products with constant weights, such as convolutions and dense layers. */
#pragma once

#include "ir/program.h"

typedef struct weighted_sum {
  const expr *weights; /* the factor that loads a constant; null if the stage is no such sum */
  const expr *other;
  /* The output channel: a space axis, and the dimension of the weights that it alone indexes. An
   * axis that the other factor does not follow is preferred. Both are -1 if there is none. */
  int channel, dimension;
} weighted_sum;

/* Whether it sums the products of two different factors, as a matrix product does. */
bool stage_contracts(const stage *s);
/* Whether it contracts numbers, rather than words that each pack several. */
bool stage_contracts_numbers(const stage *s);
weighted_sum match_weighted_sum(const program *p, const stage *s);
/* Whether the weights are the unsigned factor of a product of unsigned and signed bytes. */
bool weights_are_codes(const stage *s, weighted_sum sum);
/* The channel of a weighted sum, or of one that decodes its weights; or -1. */
int output_channel(arena *a, const program *p, const stage *s);
