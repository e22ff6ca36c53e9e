/* Packs both factors of an i32 sum of products, if they are known to be small, two or four to a
 * word. One instruction then does all of a word's products, exactly. On request, f32 factors are
 * likewise rounded to bf16 and paired.
 *
 * A term's partners are those a half or a quarter of an axis on, so packing reads whole vectors. */
#include "base/integer.h"
#include "graph/draft.h"
#include "graph/links.h"
#include "graph/passes.h"
#include "graph/weighted_sum.h"
#include "ir/scalar.h"

enum { MAX_STAGES_BACK = 4, WORD_BITS = 32 };

/* The first factor of a form of four parts is a code, less a zero point. Codes run from 0 to 255,
 * or in the signed form from -128 to 127. */
typedef struct form {
  opcode op;
  int parts;
  interval second; /* what the other factors must lie in */
} form;

typedef struct packer {
  draft *draft;
  const program *original;
  const tensor_links *links;
  form form;
} packer;

/* ---- What is known of a factor ---- */

typedef struct spelling {
  const packer *packer;
  int stages_back;
} spelling;

/* Replaces loads of computed i32 tensors by their formulas, which leads back to the bytes. */
static const expr *spell_out(arena *a, const expr *e, void *data) {
  const spelling *s = data;
  if (e->op != OP_LOAD)
    return expr_map_operands(a, e, spell_out, data);
  const expr *formula = e->type == TS_I32 && s->stages_back
                            ? formula_of_load(a, s->packer->original, s->packer->links, e)
                            : NULL;
  return formula ? spell_out(a, formula, &(spelling){s->packer, s->stages_back - 1}) : e;
}

static interval byte_range(const packer *p, const expr *e) {
  int bias = type_is_signed(e->type) ? -INT8_MIN : 0, low = 0, high = UINT8_MAX;
  const tensor *t = e->op == OP_LOAD ? &p->original->tensors[e->id] : NULL;
  if (t && t->data && tensor_bytes(t) && e->type != TS_BOOL) {
    const uint8_t *bytes = t->data;
    low = high = bytes[0] ^ bias;
    for (int64_t i = tensor_bytes(t); i--;) {
      low = (int)min64(low, bytes[i] ^ bias);
      high = (int)max64(high, bytes[i] ^ bias);
    }
  }
  return (interval){low - bias, high - bias};
}

static interval value_range(const packer *p, const expr *e) {
  const interval unknown = {INT32_MIN, INT32_MAX};
  if (e->op == OP_CONSTANT)
    return (interval){e->integer, e->integer};
  if (e->op == OP_CAST && ts_type_size(e->args[0]->type) == 1)
    return byte_range(p, e->args[0]);
  if (e->op != OP_ADD && e->op != OP_SUB && e->op != OP_SELECT)
    return unknown;
  interval x = value_range(p, e->args[e->count - 2]), y = value_range(p, e->args[e->count - 1]);
  if (e->op == OP_SELECT)
    return (interval){min64(x.low, y.low), max64(x.high, y.high)};
  return e->op == OP_ADD ? (interval){x.low + y.low, x.high + y.high}
                         : (interval){x.low - y.high, x.high - y.low};
}

static bool fits(const packer *p, const expr *e) {
  interval range = value_range(p, e);
  return range.low >= p->form.second.low && range.high <= p->form.second.high;
}

/* A value as code - zero. Both are null if it is no such thing. */
typedef struct coded {
  const expr *code, *zero;
} coded;

static coded split_off_zero(arena *a, const expr *e, int least_code) {
  if (e->op == OP_CAST && ts_type_size(e->args[0]->type) == 1) {
    const expr *zero =
        expr_int(a, TS_I32, least_code - (type_is_signed(e->args[0]->type) ? INT8_MIN : 0));
    return (coded){zero->integer ? expr_binary(a, OP_ADD, e, zero) : e, zero};
  }
  if (e->op == OP_SUB) {
    coded x = split_off_zero(a, e->args[0], least_code),
          y = split_off_zero(a, e->args[1], least_code);
    if (x.code && y.code && expr_equal(x.zero, y.zero))
      return (coded){x.code, y.code};
  }
  if (e->op == OP_SELECT && e->args[2]->op == OP_CONSTANT && !e->args[2]->integer) {
    coded x = split_off_zero(a, e->args[1], least_code);
    if (x.code && x.zero->last_variable < 0)
      return (coded){expr_select(a, e->args[0], x.code, x.zero), x.zero};
  }
  return (coded){0};
}

/* ---- Packing ---- */

typedef struct factor {
  const expr *load;
  const expr *element; /* of the sum's type, at the first variables */
} factor;

static factor factor_of(const packer *p, const expr *e) {
  arena *a = p->draft->arena;
  const expr *load = e->op == OP_CAST ? e->args[0] : e;
  if (load->op != OP_LOAD)
    return (factor){0};
  const expr *element = expr_element(a, load->type, (int)load->id, load->count);
  return (factor){load, spell_out(a, load == e ? element : expr_cast(a, e->type, element),
                                  &(spelling){p, MAX_STAGES_BACK})};
}

/* `word` has the parts before number `i`. */
static const expr *add_part(const packer *p, const expr *word, const expr *part, int i,
                            bool is_signed) {
  arena *a = p->draft->arena;
  if (p->form.op == OP_BF16_DOT)
    return i ? expr_binary(a, OP_BF16_PAIR, word, part) : part;
  int bits = WORD_BITS / p->form.parts;
  if (is_signed && i + 1 < p->form.parts)
    part = expr_binary(a, OP_AND, part, expr_int(a, TS_I32, (1 << bits) - 1));
  return i ? expr_binary(a, OP_OR, word,
                         expr_binary(a, OP_MUL, part, expr_int(a, TS_I32, 1 << i * bits)))
           : part;
}

/* Adds the stage that packs a factor, and gives the load of that. */
static const expr *pack(const packer *p, const stage *s, factor f, int axis, bool is_signed) {
  arena *a = p->draft->arena;
  int dimension = dimension_along(p->original, s, f.load, axis);
  stage packing = {1, .space = p->original->tensors[f.load->id].shape};
  int64_t extent = stage_axis_extent(s, axis), share = ceil_div(extent, p->form.parts);
  packing.space.extents[dimension] = share;
  for (int i = 0; i * share < extent; i++) {
    const expr *index = expr_by(a, OP_ADD, expr_axis(a, dimension), i * share);
    const expr *part = i ? expr_replace_variable(a, f.element, dimension, index) : f.element;
    if ((i + 1) * share > extent)
      part = expr_select(a, expr_by(a, OP_LT, index, extent), part,
                         expr_scalar(a, part->type, (scalar){0}));
    packing.values[0] = add_part(p, packing.values[0], part, i, is_signed);
  }
  int words = draft_add_step(p->draft, (int)f.load->id, packing);
  return expr_load(a, f.element->type, words, f.load->count, f.load->args);
}

static stage packed_sum(const packer *p, stage s, factor first, factor second, int axis) {
  const expr *x =
      pack(p, &s, first, axis, p->form.op == OP_PAIR_DOT || p->form.op == OP_SIGNED_QUAD_DOT);
  s.values[0] = expr_binary(p->draft->arena, p->form.op, x, pack(p, &s, second, axis, true));
  s.reduction.extents[axis - s.space.rank] = ceil_div(stage_axis_extent(&s, axis), p->form.parts);
  return s;
}

/* Adds the stage that sums one factor alone, and gives its element. */
static const expr *sum_alone(const packer *p, stage s, factor f) {
  arena *a = p->draft->arena;
  const expr *indices[MAX_RANK];
  s.values[0] = expr_substitute(a, f.element, f.load->count, f.load->args);
  for (int d = 0; d < s.space.rank; d++) {
    bool follows = expr_uses(s.values[0], d);
    indices[d] = follows ? expr_axis(a, d) : expr_index(a, 0);
    s.space.extents[d] = follows ? s.space.extents[d] : 1;
  }
  return expr_load(a, TS_I32, draft_add_step(p->draft, (int)f.load->id, s), s.space.rank, indices);
}

/* The sum of (code - zero) * weight is that of code * weight, less zero times that of weight. */
static bool try_codes(const packer *p, stage *s, factor codes, factor weights, int axis) {
  arena *a = p->draft->arena;
  coded c = split_off_zero(a, codes.element, p->form.op == OP_SIGNED_QUAD_DOT ? INT8_MIN : 0);
  const expr *zero =
      c.code ? expr_substitute(a, c.zero, codes.load->count, codes.load->args) : NULL;
  if (!zero || zero->last_variable >= s->space.rank || !fits(p, weights.element))
    return false;
  stage sum = packed_sum(p, *s, (factor){codes.load, c.code}, weights, axis);
  if (zero->op == OP_CONSTANT && !zero->integer) {
    *s = sum;
    return true;
  }
  const expr *excess = expr_binary(a, OP_MUL, zero, sum_alone(p, *s, weights));
  sum.results[0] = draft_add_step(p->draft, s->results[0], sum);
  *s = (stage){
      1, {s->results[0]}, {expr_binary(a, OP_SUB, stage_element(a, &sum), excess)}, s->space};
  return true;
}

static void pack_stage(const packer *p, stage *s) {
  if (!stage_contracts_numbers(s) ||
      s->values[0]->type != (p->form.op == OP_BF16_DOT ? TS_F32 : TS_I32) || stage_is_empty(s))
    return;
  factor x = factor_of(p, s->values[0]->args[0]), y = factor_of(p, s->values[0]->args[1]);
  int axis = x.load && y.load ? common_axis(p->original, s, x.load, y.load) : -1;
  if (axis < 0)
    return;
  if (p->form.parts == 2) {
    if (p->form.op == OP_BF16_DOT || (fits(p, x.element) && fits(p, y.element)))
      *s = packed_sum(p, *s, x, y, axis);
  } else if (!try_codes(p, s, x, y, axis)) {
    try_codes(p, s, y, x, axis);
  }
}

static const program *pack_all(arena *a, const program *original, form f) {
  packer p = {draft_without_stages(a, original), original, link_tensors(a, original), f};
  for (int i = 0; i < original->stage_count; i++) {
    stage s = original->stages[i];
    pack_stage(&p, &s);
    draft_add_stage(p.draft, s);
  }
  return &p.draft->program;
}

const program *pack_bytes(arena *a, const program *p) {
  return pack_all(a, p, (form){OP_QUAD_DOT, 4, {INT8_MIN, INT8_MAX}});
}

const program *pack_signed_bytes(arena *a, const program *p) {
  return pack_all(a, p, (form){OP_SIGNED_QUAD_DOT, 4, {INT8_MIN, INT8_MAX}});
}

/* Two products of such weights with codes never leave 16 bits. */
const program *pack_small_bytes(arena *a, const program *p) {
  return pack_all(a, p, (form){OP_SHORT_QUAD_DOT, 4, {INT8_MIN / 2, -INT8_MIN / 2}});
}

/* Differences of bytes leave Winograd's maps room in 16 bits. */
const program *pack_pairs(arena *a, const program *p) {
  return pack_all(a, p, (form){OP_PAIR_DOT, 2, {-UINT8_MAX, UINT8_MAX}});
}

const program *pack_bf16(arena *a, const program *p) {
  return pack_all(a, p, (form){OP_BF16_DOT, 2});
}
