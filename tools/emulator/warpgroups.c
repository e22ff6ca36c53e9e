/* wgmma with both factors in shared memory and K-major, as in the PTX manual's "Asynchronous
 * Warpgroup Level Matrix Multiply-Accumulate Instructions". It computes at once, and everyone must
 * keep off its operands until it has been waited for. */
#include "emulator/warpgroups.h"

#include "emulator/maps.h"
#include "emulator/memory.h"
#include "emulator/proxy.h"

#include <inttypes.h>

enum { ROWS = 64, MOST_COLUMNS = 256, MOST_TERMS = 32, STEP_BYTES = 32, CORE_ROWS = 8 };
enum { LEFT, RIGHT, KEEPS_SUMS, LEFT_SCALE, RIGHT_SCALE, LEFT_IS_TURNED, RIGHT_IS_TURNED };

struct register_use {
  uint32_t group; /* of the last wgmma that had it as a sum, from 1 */
  uint32_t fence; /* the one that covers its last use */
  int columns;    /* of that use, if it was a wgmma; or 0 */
};

static warpgroup *warpgroup_of(const warp *w) {
  return &w->block->warpgroups[w->first_thread / WARPGROUP_THREADS];
}

void warpgroups_start_block(block *b) {
  for (uint32_t n = 0; n * WARPGROUP_THREADS < b->launch->threads; n++)
    b->warpgroups[n] =
        (warpgroup){.uses = NEW_ARRAY(b->own, register_use, b->launch->kernel->slot_count)};
}

void warpgroups_pass_barrier(block *b) {
  for (warpgroup *g = b->warpgroups; g < b->warpgroups + MOST_WARPGROUPS; g++)
    g->groups.published = g->groups.arrived;
}

/* ---- The order of things ---- */

void warpgroup_note_operands(const warp *w, const instruction *i, lane_set active) {
  const warpgroup *g = warpgroup_of(w);
  for (int n = 0; active && n < MOST_OPERANDS; n++) {
    register_use *use = &g->uses[i->slots[n]];
    if (use->group > g->groups.arrived)
      actor_fail(actor_at(w, i, (unsigned)first_lane(active)),
                 "uses a sum of a wgmma that it has not committed and waited for");
    *use = (register_use){0, g->fences + 1};
  }
}

static void claim_sums(const warp *w, const instruction *i) {
  const warpgroup *g = warpgroup_of(w);
  for (int n = 0; n < i->columns / 2; n++) {
    register_use *use = &g->uses[i->sums[n]];
    if (!g->fences || (use->fence > g->fences && use->columns != i->columns))
      actor_fail(actor_at(w, i, 0), "a wgmma has no wgmma.fence since its sums were last used");
    *use = (register_use){g->groups.committed + 1, g->fences + 1, i->columns};
  }
}

void run_wgmma_fence(warp *w, UNUSED const instruction *i, UNUSED lane_set active) {
  warpgroup_of(w)->fences++;
}

void run_wgmma_commit(warp *w, UNUSED const instruction *i, UNUSED lane_set active) {
  warpgroup_of(w)->groups.committed++;
}

void run_wgmma_wait(warp *w, const instruction *i, UNUSED lane_set active) {
  groups_wait(&warpgroup_of(w)->groups, (uint32_t)i->literal);
}

/* ---- The factors ---- */

static uint64_t uniform_operand(const warp *w, const instruction *i, int operand, uint64_t mask) {
  uint64_t value = w->slots[i->slots[operand]][0] & mask;
  for (unsigned n = 0; n < WARPGROUP_THREADS; n++)
    if ((w[n / LANES].slots[i->slots[operand]][n % LANES] & mask) != value)
      actor_fail(actor_at(w, i, n), "the %s of a wgmma differs from thread %d's",
                 operand == KEEPS_SUMS ? "scale-d" : "descriptor", w->first_thread);
  return value;
}

/* In bytes. Rows come in eights, and a row's two chunks are `leading` apart. */
typedef struct matrix {
  uint64_t start, leading, stride;
  unsigned span; /* from row to row, and of the swizzle */
} matrix;

static matrix described(actor who, uint64_t descriptor) {
  static const unsigned spans[] = {CHUNK_BYTES, 128, 64, 32};
  const uint64_t field = 0x3fff, known = field | field << 16 | field << 32 | (uint64_t)3 << 62;
  if (descriptor & ~known)
    actor_fail(who,
               "the descriptor %#" PRIx64
               " has reserved bits set, or a base offset, which the emulator does not know",
               descriptor);
  matrix m = {(descriptor & field) << 4, (descriptor >> 16 & field) << 4,
              (descriptor >> 32 & field) << 4, spans[descriptor >> 62]};
  if (m.span == CHUNK_BYTES)
    return m;
  m.leading = CHUNK_BYTES;
  if (m.start % (CORE_ROWS * m.span) + STEP_BYTES > m.span)
    actor_fail(who, "misaligned: a matrix starts beyond the first row of its swizzle's pattern");
  return m;
}

static void read_factor(const warp *w, const instruction *i, int side, unsigned lines,
                        float terms[MOST_TERMS][MOST_COLUMNS]) {
  actor who = actor_at(w, i, 0);
  matrix m = described(who, uniform_operand(w, i, side, UINT64_MAX));
  ptx_type type = i->types[1 + side];
  unsigned size = traits_of(type).bits / 8, count = CHUNK_BYTES / size;
  float scale = i->types[0] == F32 ? (float)(int32_t)w->slots[i->slots[LEFT_SCALE + side]][0] : 1;
  if (fabsf(scale) != 1 || (i->types[0] == F32 && w->slots[i->slots[LEFT_IS_TURNED + side]][0]))
    actor_fail(who, "the emulator knows only factors that are not transposed, times 1 or -1");
  for (unsigned n = 0; n < 2 * lines; n++) {
    unsigned line = n / 2, half = n % 2;
    uint64_t address =
        m.start + line / CORE_ROWS * m.stride + line % CORE_ROWS * m.span + half * m.leading;
    size_t offset = memory_shared_offset(who, swizzled(address, m.span), CHUNK_BYTES, CHUNK_BYTES);
    proxy_note_wgmma(who, offset);
    const uint8_t *at = (const uint8_t *)w->block->shared + offset;
    for (unsigned term = half * count; term < (half + 1) * count; term++, at += size)
      terms[term][line] = scale * element_of(type, size == 1 ? *at : *at | (unsigned)at[1] << 8);
  }
}

/* ---- The product ---- */

/* A warp has 16 rows. Of each 8 columns, a lane has two in row lane / 4 and then two 8 rows down.
 */
static void add_to_row(warp *w, const instruction *i, int row, const float *added, bool keeps) {
  lane_values *slots = w[row / 16].slots;
  for (int column = 0; column < i->columns; column++) {
    int number = column / 8 * 4 + row / 8 % 2 * 2 + column % 2;
    uint64_t *sum = &slots[i->sums[number]][row % 8 * 4 + column % 8 / 2], old = keeps ? *sum : 0;
    *sum = i->types[0] == S32 ? old + (uint64_t)(int64_t)added[column]
                              : single_bits(single_of(old) + added[column]);
  }
}

void run_wgmma(warp *w, const instruction *i, UNUSED lane_set active) {
  float left[MOST_TERMS][MOST_COLUMNS], right[MOST_TERMS][MOST_COLUMNS];
  int terms = STEP_BYTES * 8 / (int)traits_of(i->types[1]).bits;
  claim_sums(w, i);
  read_factor(w, i, LEFT, ROWS, left);
  read_factor(w, i, RIGHT, (unsigned)i->columns, right);
  bool keeps = uniform_operand(w, i, KEEPS_SUMS, 1);
  for (int row = 0; row < ROWS; row++) {
    float added[MOST_COLUMNS] = {0};
    for (int term = 0; term < terms; term++)
      for (int first = 0; first < i->columns; first += 8)
        for (int n = 0; n < 8; n++)
          added[first + n] += left[term][row] * right[term][first + n];
    add_to_row(w, i, row, added, keeps);
  }
}
