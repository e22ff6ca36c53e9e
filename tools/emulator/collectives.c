/* Shuffles, ldmatrix and mma, with the fragments of the PTX manual's "Warp Level Matrix
 * Multiply-Accumulate Instructions". There, a lane's group is lane / 4, and its place lane % 4. */
#include "emulator/collectives.h"

#include "emulator/memory.h"

#include <stdlib.h>

enum { GROUPS = 8, PLACES = 4, ROWS = 16, COLUMNS = 8, MOST_TERMS = 32 };

void run_butterfly(warp *w, const instruction *i, lane_set active) {
  lane_values given;
  memcpy(given, w->slots[i->slots[1]], sizeof given);
  FOR_LANES (lane, active) {
    uint64_t bounds = w->slots[i->slots[3]][lane], segment = bounds >> 8 & 31;
    uint64_t source = lane ^ (w->slots[i->slots[2]][lane] & 31);
    if (source > ((lane & segment) | (bounds & 31 & ~segment)))
      source = lane;
    lane_set needed = 1U << lane | 1U << source;
    lane_set absent = needed & ~(lane_set)w->slots[i->slots[4]][lane];
    if (absent)
      actor_fail(actor_at(w, i, lane), "the members of a shuffle lack thread %d",
                 w->first_thread + first_lane(absent));
    w->slots[i->slots[0]][lane] = given[source];
  }
}

/* Lanes 8 m to 8 m + 7 name the rows of matrix m. A group gets a row, or else a column. */
void run_load_matrices(warp *w, const instruction *i, lane_set active) {
  uint16_t matrices[4][GROUPS][GROUPS];
  unsigned count = (unsigned)abs(i->variant);
  for (unsigned lane = 0; lane < count * GROUPS; lane++)
    memcpy(matrices[lane / GROUPS][lane % GROUPS], memory_matrix_row(w, i, lane),
           sizeof **matrices);
  for (unsigned m = 0; m < count; m++)
    FOR_LANES (lane, active) {
      unsigned group = lane / PLACES, first = lane % PLACES * 2;
      uint32_t low = i->variant < 0 ? matrices[m][first][group] : matrices[m][group][first];
      uint32_t high =
          i->variant < 0 ? matrices[m][first + 1][group] : matrices[m][group][first + 1];
      w->slots[i->slots[m]][lane] = low | high << 16;
    }
}

/* One register of all lanes has 4 words of the terms of 8 lines, which are rows of the left matrix
 * or columns of the right: a group has a line, and a place has a word of it. */
INLINE void unpack_as(const lane_values words, ptx_type type, int half,
                      float terms[MOST_TERMS][GROUPS]) {
  unsigned bits = traits_of(type).bits, count = 32 / bits;
  for (unsigned lane = 0; lane < LANES; lane++)
    for (unsigned n = 0; n < count; n++)
      terms[((unsigned)half * PLACES + lane % PLACES) * count + n][lane / PLACES] =
          element_of(type, words[lane] >> n * bits);
}

static void unpack(const lane_values words, ptx_type type, int half,
                   float terms[MOST_TERMS][GROUPS]) {
  switch (type) {
  case F16: unpack_as(words, F16, half, terms); break;
  case BF16: unpack_as(words, BF16, half, terms); break;
  case TF32: unpack_as(words, TF32, half, terms); break;
  case U8: unpack_as(words, U8, half, terms); break;
  default: unpack_as(words, S8, half, terms);
  }
}

static void multiply(float left[MOST_TERMS][GROUPS], float right[MOST_TERMS][COLUMNS], int terms,
                     float product[GROUPS][COLUMNS]) {
  for (int row = 0; row < GROUPS; row++) {
    float sums[COLUMNS] = {0};
    for (int term = 0; term < terms; term++)
      for (int column = 0; column < COLUMNS; column++)
        sums[column] += left[term][row] * right[term][column];
    memcpy(product[row], sums, sizeof sums);
  }
}

/* The left matrix's registers go down the rows first, and the sums' along the columns. */
void run_mma(warp *w, const instruction *i, lane_set active) {
  enum { RESULTS = 0, LEFT = 4, RIGHT = 8, SUMS = 10 };
  float left[2][MOST_TERMS][GROUPS], right[MOST_TERMS][COLUMNS], product[ROWS][COLUMNS];
  for (int n = 0; n < 4; n++)
    unpack(w->slots[i->slots[LEFT + n]], i->types[1], n / 2, left[n % 2]);
  for (int n = 0; n < 2; n++)
    unpack(w->slots[i->slots[RIGHT + n]], i->types[2], n, right);
  for (int n = 0; n < 2; n++)
    multiply(left[n], right, 256 / (int)traits_of(i->types[1]).bits, product + n * GROUPS);
  FOR_LANES (lane, active) {
    uint64_t results[4];
    for (unsigned n = 0; n < 4; n++) {
      float added = product[lane / PLACES + n / 2 * GROUPS][lane % PLACES * 2 + n % 2];
      uint64_t sum = w->slots[i->slots[SUMS + n]][lane];
      results[n] =
          i->types[0] == S32 ? sum + (uint64_t)(int64_t)added : single_bits(single_of(sum) + added);
    }
    for (int n = 0; n < 4; n++)
      w->slots[i->slots[RESULTS + n]][lane] = results[n];
  }
}
