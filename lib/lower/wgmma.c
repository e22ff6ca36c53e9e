/* Replaces a thread's sums over 128 bytes of terms by its share in a warpgroup's product. */
#include "ir/linear.h"
#include "lower/passes.h"
#include "lower/warps.h"

/* The loops that a wgmma stands for: three bound ones, and its own. */
enum { WARP, GROUP, PAIR, STEP, OWN_ROW, OWN_COLUMN, TERM, LOOPS };

typedef struct warpgroup {
  arena *arena;
  scope inside;
  int variables[LOOPS];
  int64_t extents[LOOPS]; /* 0 where a loop has a remainder */
} warpgroup;

static void require(arena *a, bool holds, const char *need) {
  if (!holds)
    arena_fail(a, TS_ERROR_INVALID, "a wgmma needs %s", need);
}

/* Where the warpgroup's part of a factor starts. `lines` has the rows that each loop steps by. */
static const expr *matrix_start(const warpgroup *w, const expr *factor, const int lines[TERM]) {
  arena *a = w->arena;
  const expr *read = factor->op == OP_CAST ? factor->args[0] : factor;
  require(a,
          read->op == OP_READ && !read_mask(read) && w->inside.kernel->buffers[read->id].swizzled,
          "factors that are computed at a pipelined loop of its own");
  const expr *offset = simplify(a, w->inside.known, read->args[0]);
  linear sum = linear_of(a, offset);
  int64_t row = SWIZZLE_BYTES / (int64_t)ts_type_size(read->type), stride;
  for (int i = 0; i < LOOPS; i++) {
    require(a,
            linear_stride(&sum, w->variables[i], &stride) &&
                (w->extents[i] == 1 || stride == (i == TERM ? 1 : lines[i] * row)),
            "its rows and columns in the order of a tensor core's");
    const expr *first = expr_index(a, 0);
    if (i == WARP)
      first = expr_by(a, OP_MUL,
                      expr_by(a, OP_FLOOR_DIV, expr_axis(a, w->variables[i]), WARPGROUP_WARPS),
                      WARPGROUP_WARPS);
    offset = expr_replace_variable(a, offset, w->variables[i], first);
  }
  offset = simplify(a, w->inside.known, offset);
  require(a,
          w->extents[TERM] == row &&
              offset_alignment(a, offset, SWIZZLE_ROWS * row) == SWIZZLE_ROWS * row,
          "128 bytes of terms, from the start of a group of 8 rows");
  return expr_read(a, read->type, 1, (int)read->id, offset, NULL);
}

/* Follows the loops inwards, and gives their write. */
static const statement *open_loops(warpgroup *w, const statement *s,
                                   const statement *const bound[3]) {
  enum { MOST_STEPS = 32 };
  arena *a = w->arena;
  for (int i = 0; i < LOOPS; i++) {
    const statement *loop = i < STEP ? bound[i] : s;
    require(a, loop && loop->kind == STATEMENT_LOOP, "three bound loops and four of its own");
    interval extent = bounds(a, w->inside.known, loop->value);
    w->variables[i] = loop->id;
    w->extents[i] = extent.low == extent.high && (i >= STEP || loop->bound.width == extent.low)
                        ? extent.low
                        : 0;
    if (i >= STEP) {
      w->inside = scope_inside(a, &w->inside, s, 0);
      s = s->children[0];
    }
  }
  const int64_t *n = w->extents;
  require(
      a,
      n[WARP] && n[WARP] % WARPGROUP_WARPS == 0 && n[GROUP] == MMA_GROUPS && n[PAIR] == MMA_PAIRS,
      "its last bound loops over a multiple of 4 warps, 8 rows and 4 columns, with no remainder");
  require(a,
          s->kind == STATEMENT_WRITE && n[STEP] && n[STEP] % 2 == 0 && n[STEP] <= MOST_STEPS &&
              n[OWN_ROW] == 2 && n[OWN_COLUMN] == 2,
          "an even number of groups of 8 columns, up to 32, and 2 rows and 2 columns, with no "
          "remainder");
  return s;
}

const statement *lower_wgmma(arena *a, const statement *s, const scope *at,
                             const statement *const bound[3]) {
  static const int rows[TERM] = {[WARP] = MMA_ROWS, [GROUP] = 1, [OWN_ROW] = MMA_GROUPS};
  static const int columns[TERM] = {[PAIR] = 2, [STEP] = MMA_COLUMNS, [OWN_COLUMN] = 1};
  require(a, at->target->features & FEATURE_SM90A, "the target cuda-sm90a");
  warpgroup w = {a, *at};
  const statement *write = open_loops(&w, s, bound);
  const expr *product = write->value->args[1];
  int side = expr_uses(product->args[1], w.variables[OWN_ROW]), count = 4 * (int)w.extents[STEP];
  mma_kind kind = mma_kind_of(product, side);
  require(a, kind != MMA_NONE && kind != MMA_TF32, "factors of f16, bf16 or packed bytes");
  const expr **operands = NEW_ARRAY(a, const expr *, 2 + count);
  operands[0] = matrix_start(&w, product->args[side], rows);
  operands[1] = matrix_start(&w, product->args[!side], columns);
  for (int i = 0; i < count; i++) {
    const expr *offset =
        expr_replace_variable(a, write->offset, w.variables[STEP], expr_index(a, i / 4));
    offset = expr_replace_variable(a, offset, w.variables[OWN_ROW], expr_index(a, i / 2 % 2));
    offset = expr_replace_variable(a, offset, w.variables[OWN_COLUMN], expr_index(a, i % 2));
    operands[2 + i] = expr_read(a, product->type, 1, write->id, offset, NULL);
  }
  return store_sums(a, at, expr_make(a, OP_WGMMA, product->type, count, kind, 2 + count, operands));
}
