/* Takes the words of packed codes and weights apart for Winograd's maps, and joins the results. */
#include "graph/winograd_words.h"

#include "graph/toom_cook.h"

enum { LOW_SIGN = 0x8000, EVEN_BYTES = 0x00ff00ff };

/* Four bytes in one instruction are faster than this form. */
int pairs_in_word(opcode product) {
  return product == OP_SHORT_QUAD_DOT ? 2 : product == OP_PAIR_DOT;
}

bool words_have_room(const stage *sum) {
  int64_t most_terms = INT32_MAX / (4 * UINT8_MAX * UINT8_MAX);
  return shape_elements(&sum->reduction) * 2 * pairs_in_word(sum->values[0]->op) <= most_terms;
}

static const expr *with(arena *a, opcode op, const expr *x, int32_t constant) {
  return expr_binary(a, op, x, expr_int(a, TS_I32, constant));
}

/* A negative low half borrows from the high one, unless it is first made positive. */
const expr *number_of_word(arena *a, opcode product, const expr *word, int which) {
  if (product == OP_PAIR_DOT)
    return with(a, OP_SUB, with(a, OP_XOR, word, LOW_SIGN), LOW_SIGN);
  return with(a, OP_AND, which ? with(a, OP_FLOOR_DIV, word, 1 << 8) : word, EVEN_BYTES);
}

const expr *pair_of_number(arena *a, const expr *number) {
  return with(a, OP_XOR, with(a, OP_ADD, number, LOW_SIGN), LOW_SIGN);
}

/* One half of every pair. Floats hold them, and their maps, exactly. */
static const float *halves(arena *a, opcode product, const tensor *words, int half) {
  const uint32_t *word = words->data;
  int64_t filters = words->shape.extents[0], each = shape_elements(&words->shape) / filters;
  int pairs = pairs_in_word(product);
  float *all = NEW_ARRAY(a, float, (filters * pairs * each)), *to = all;
  for (int64_t filter = 0; filter < filters; filter++, word += each)
    for (int which = 0; which < pairs; which++)
      for (int64_t i = 0; i < each; i++) {
        uint32_t part = word[i] >> (16 * half + 8 * which);
        *to++ = pairs == 1 ? (float)(int16_t)part : (float)(int8_t)part;
      }
  return all;
}

const int32_t *map_word_weights(arena *a, opcode product, const tensor *words,
                                unsigned dimensions) {
  tensor parts = *words;
  parts.shape.extents[1] *= pairs_in_word(product);
  shape mapped = toom_cook_shape(parts.shape, WORD_POINTS, dimensions);
  int64_t count = shape_elements(&mapped);
  uint32_t *pairs = NEW_ARRAY(a, uint32_t, count);
  float scale = (float)(1 << __builtin_popcount(dimensions));
  arena *scratch = arena_child(a);
  for (int half = 0; half < 2; half++) {
    parts.data = halves(scratch, product, words, half);
    const float *values = toom_cook_weights(scratch, &parts, WORD_POINTS, dimensions);
    for (int64_t i = 0; i < count; i++)
      pairs[i] |= (uint32_t)(uint16_t)(int16_t)(scale * values[i]) << 16 * half;
    arena_release(scratch);
  }
  return (const int32_t *)pairs;
}
