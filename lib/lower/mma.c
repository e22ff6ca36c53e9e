/* Replaces a thread's 2 by 2 sums over a few terms by its share in a tensor core's step, for which
 * it supplies other elements of the factors than those that its own sums need. */
#include "base/integer.h"
#include "ir/linear.h"
#include "lower/passes.h"
#include "lower/warps.h"

enum { ROW_BYTES = 16 };

static ts_type stored_type(const expr *factor) {
  return factor->op == OP_CAST && type_is_half(factor->args[0]->type) ? factor->args[0]->type
                                                                      : factor->type;
}

mma_kind mma_kind_of(const expr *product, int side) {
  const expr *x = product->args[0], *y = product->args[1];
  switch (product->op) {
  case OP_QUAD_DOT: return side ? MMA_S8_U8 : MMA_U8_S8;
  case OP_SIGNED_QUAD_DOT: return MMA_S8;
  case OP_BF16_DOT: return MMA_BF16;
  default: break;
  }
  if (product->op != OP_MUL || product->type != TS_F32)
    return MMA_NONE;
  if (x->op == OP_TF32 && y->op == OP_TF32)
    return MMA_TF32;
  if (stored_type(x) != stored_type(y) || !type_is_half(stored_type(x)))
    return MMA_NONE;
  return stored_type(x) == TS_F16 ? MMA_F16 : MMA_BF16;
}

int mma_word_terms(const expr *product) {
  return type_is_half(stored_type(product->args[0])) ? 2 : 1;
}

/* One factor, as a function of a line of its matrix (a row or a column) and of a term. */
typedef struct matrix {
  arena *arena;
  const scope *at;
  const expr *element;
  bool is_left;
  int lane_variable, own_variable, term_variable; /* the first two make up the line */
  int word_terms;
} matrix;

static const expr *substituted(const matrix *m, const expr *e, const expr *line, const expr *term) {
  arena *a = m->arena;
  const expr *high = expr_by(a, OP_FLOOR_DIV, line, m->is_left ? MMA_GROUPS : 2);
  const expr *low = expr_by(a, OP_FLOOR_MOD, line, m->is_left ? MMA_GROUPS : 2);
  e = expr_replace_variable(a, e, m->lane_variable, m->is_left ? low : high);
  e = expr_replace_variable(a, e, m->own_variable, m->is_left ? high : low);
  return expr_replace_variable(a, e, m->term_variable, term);
}

/* thread / divisor % extent * scale */
static const expr *lane_digit(arena *a, int divisor, int extent, int scale) {
  const expr *above = expr_by(a, OP_FLOOR_DIV, expr_axis(a, THREAD_VARIABLE), divisor);
  return expr_by(a, OP_MUL, expr_by(a, OP_FLOOR_MOD, above, extent), scale);
}

static const expr *bits_of(arena *a, const expr *x) {
  ts_type type = type_is_half(x->type) ? TS_U16 : TS_U32;
  return expr_cast(a, TS_U32, expr_make(a, OP_REINTERPRET, type, 1, 0, 1, &x));
}

/* Word i of the left matrix is i % 2 * 8 rows and i / 2 * 4 words on, and of the right i * 4 words.
 */
static const expr *plain_word(const matrix *m, int i) {
  arena *a = m->arena;
  const expr *line = expr_by(a, OP_ADD, lane_digit(a, MMA_PAIRS, MMA_GROUPS, 1),
                             m->is_left ? i % 2 * MMA_GROUPS : 0);
  const expr *term = expr_by(a, OP_ADD, lane_digit(a, 1, MMA_PAIRS, m->word_terms),
                             (int64_t)(m->is_left ? i / 2 : i) * MMA_PAIRS * m->word_terms);
  const expr *word = bits_of(a, substituted(m, m->element, line, term));
  if (m->word_terms == 1)
    return word;
  const expr *high = bits_of(a, substituted(m, m->element, line, expr_by(a, OP_ADD, term, 1)));
  return expr_binary(a, OP_OR, word, expr_binary(a, OP_MUL, high, expr_int(a, TS_U32, 1 << 16)));
}

/* Whether the read's elements along the terms, or else the lines, lie in aligned rows. */
static bool lies_in_rows(const matrix *m, const expr *read, bool turned) {
  arena *a = m->arena;
  int64_t count = ROW_BYTES / (int64_t)ts_type_size(read->type), stride;
  int first = m->at->kernel->variable_count;
  const expr *step = expr_axis(a, first), *row = expr_axis(a, first + 1),
             *other = expr_axis(a, first + 2);
  const facts *known = assume_range(a, m->at->known, step, 0, count - 1);
  int64_t lines = m->is_left ? MMA_ROWS : MMA_COLUMNS, terms = (int64_t)MMA_WORDS * m->word_terms;
  known = assume_range(a, known, row, 0, (turned ? lines : terms) / count - 1);
  known = assume_range(a, known, other, 0, (turned ? terms : lines) - 1);
  const expr *along = expr_scale_add(a, row, count, step);
  const expr *offset = simplify(
      a, known, substituted(m, read->args[0], turned ? along : other, turned ? other : along));
  linear sum = linear_of(a, offset);
  return linear_stride(&sum, first, &stride) && stride == 1 &&
         offset_alignment(a, expr_binary(a, OP_SUB, offset, step), count) == count;
}

/* All of the lane's words at once, or null. */
static const expr *loaded_words(const matrix *m) {
  arena *a = m->arena;
  const expr *read = m->element->op == OP_TF32 ? m->element->args[0] : m->element;
  if (read->op != OP_READ || read_mask(read) ||
      m->at->kernel->buffers[read->id].storage != STORAGE_SCRATCH)
    return NULL;
  bool turned = !lies_in_rows(m, read, false);
  if (turned && (m->word_terms == 1 || !lies_in_rows(m, read, true)))
    return NULL;
  int count = ROW_BYTES / (int)ts_type_size(read->type);
  const expr *row = lane_digit(a, 1, MMA_GROUPS, 1);
  const expr *line = m->is_left ? lane_digit(a, MMA_GROUPS, 2, MMA_GROUPS) : expr_index(a, 0);
  const expr *term = lane_digit(a, m->is_left ? 2 * MMA_GROUPS : MMA_GROUPS, 2, count);
  *(turned ? &term : &line) = expr_binary(a, OP_ADD, turned ? term : line, row);
  read = expr_read(a, read->type, count, (int)read->id, substituted(m, read->args[0], line, term),
                   NULL);
  return expr_make(a, OP_MATRICES, TS_U32, m->is_left ? 4 : 2, turned, 1, &read);
}

static const expr *lane_of(arena *a, const expr *vector, int lane) {
  return expr_make(a, OP_EXTRACT, vector->type, 1, lane, 1, &vector);
}

static int add_words(const matrix *m, const expr **words) {
  arena *a = m->arena;
  const expr *loaded = loaded_words(m);
  int count = m->is_left ? 4 : 2;
  for (int i = 0; i < count; i++) {
    words[i] = loaded ? lane_of(a, loaded, i) : plain_word(m, i);
    if (loaded && m->element->op == OP_TF32)
      words[i] = bits_of(
          a, expr_unary(a, OP_TF32, expr_make(a, OP_REINTERPRET, TS_F32, 1, 0, 1, &words[i])));
  }
  return count;
}

static void require(arena *a, bool holds, const char *need) {
  if (!holds)
    arena_fail(a, TS_ERROR_INVALID, "an mma needs %s", need);
}

static bool is_whole(arena *a, const scope *at, const statement *loop, int64_t extent) {
  return loop && loop->kind == STATEMENT_LOOP &&
         prove(a, at->known, expr_by(a, OP_EQ, loop->value, extent));
}

/* Follows the loops inwards to their write, and notes the variables of rows, columns and terms. */
static const statement *open_loops(arena *a, const statement *s, scope *at,
                                   int variables[MMA_LOOPS]) {
  for (int i = 0; i < MMA_LOOPS; i++) {
    require(a, s->kind == STATEMENT_LOOP && (i == MMA_LOOPS - 1 || is_whole(a, at, s, 2)),
            "2 rows and 2 columns, with no remainder");
    const statement *body = s->children[0];
    if (i == MMA_LOOPS - 1)
      require(a,
              body->kind == STATEMENT_WRITE &&
                  is_whole(a, at, s, (int64_t)MMA_WORDS * mma_word_terms(body->value->args[1])),
              "32 bytes of terms, with no remainder");
    variables[i] = s->id;
    *at = scope_inside(a, at, s, 0);
    s = body;
  }
  return s;
}

static matrix matrix_of(arena *a, const scope *at, const expr *factor, const int *variables,
                        const statement *const *lanes, bool is_left) {
  require(a, !expr_uses(factor, lanes[is_left]->id) && !expr_uses(factor, variables[is_left]),
          "one factor that does not follow the columns, and one that does not follow the rows");
  bool halves = type_is_half(stored_type(factor));
  return (matrix){a,
                  at,
                  halves ? factor->args[0] : factor,
                  is_left,
                  lanes[!is_left]->id,
                  variables[!is_left],
                  variables[2],
                  halves ? 2 : 1};
}

const statement *lower_mma(arena *a, const statement *s, const scope *at,
                           const statement *const lanes[2]) {
  require(a,
          is_whole(a, at, lanes[0], MMA_GROUPS) && lanes[0]->bound.width == MMA_GROUPS &&
              is_whole(a, at, lanes[1], MMA_PAIRS) && lanes[1]->bound.width == MMA_PAIRS,
          "its last two bound loops over 8 rows and 4 columns, with no remainder");
  scope inside = *at;
  int variables[MMA_LOOPS];
  const statement *write = open_loops(a, s, &inside, variables);
  const expr *product = write->value->args[1], *operands[10], *offsets[4];
  int side = expr_uses(product->args[1], variables[0]), count = 0;
  mma_kind kind = mma_kind_of(product, side);
  require(a, kind != MMA_NONE, "factors of f16, bf16, tf32 or packed bytes");
  for (int which = 0; which < 2; which++) {
    matrix m = matrix_of(a, at, product->args[which ^ side], variables, lanes, !which);
    count += add_words(&m, operands + count);
  }
  for (int i = 0; i < COUNT_OF(offsets); i++) {
    offsets[i] = expr_replace_variable(a, write->offset, variables[0], expr_index(a, i / 2));
    offsets[i] = expr_replace_variable(a, offsets[i], variables[1], expr_index(a, i % 2));
    operands[count++] = expr_read(a, product->type, 1, write->id, offsets[i], NULL);
  }
  return store_sums(a, at,
                    expr_make(a, OP_MMA, product->type, COUNT_OF(offsets), kind, count, operands));
}

const statement *store_sums(arena *a, const scope *at, const expr *step) {
  int sums = at->kernel->register_count++;
  const statement **list = NEW_ARRAY(a, const statement *, 1 + step->lanes);
  list[0] = statement_set(a, sums, step);
  for (int i = 0; i < step->lanes; i++) {
    const expr *read = step->args[step->count - step->lanes + i];
    list[1 + i] =
        statement_write(a, (int)read->id, read->args[0],
                        lane_of(a, expr_register(a, step->type, step->lanes, sums), i), NULL);
  }
  return statement_block(a, 1 + step->lanes, list);
}
