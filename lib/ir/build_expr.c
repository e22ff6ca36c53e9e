/* The builder's calls that make expressions. */
#include "ir/builder_state.h"
#include "ir/scalar.h"
#include "ir/validate.h"

#include <inttypes.h>

/* No public operation is OP_CONSTANT, so 0 marks the gaps. */
static const opcode opcodes[] = {
    [TS_NEG] = OP_NEG,
    [TS_ABS] = OP_ABS,
    [TS_NOT] = OP_NOT,
    [TS_FLOOR] = OP_FLOOR,
    [TS_CEIL] = OP_CEIL,
    [TS_ROUND] = OP_ROUND,
    [TS_SQRT] = OP_SQRT,
    [TS_EXP] = OP_EXP,
    [TS_LOG] = OP_LOG,
    [TS_TANH] = OP_TANH,
    [TS_ERF] = OP_ERF,
    [TS_SIN] = OP_SIN,
    [TS_COS] = OP_COS,
    [TS_ATAN] = OP_ATAN,
    [TS_ADD] = OP_ADD,
    [TS_SUB] = OP_SUB,
    [TS_MUL] = OP_MUL,
    [TS_DIV] = OP_DIV,
    [TS_FLOOR_DIV] = OP_FLOOR_DIV,
    [TS_FLOOR_MOD] = OP_FLOOR_MOD,
    [TS_MIN] = OP_MIN,
    [TS_MAX] = OP_MAX,
    [TS_AND] = OP_AND,
    [TS_OR] = OP_OR,
    [TS_XOR] = OP_XOR,
    [TS_EQ] = OP_EQ,
    [TS_NE] = OP_NE,
    [TS_LT] = OP_LT,
    [TS_LE] = OP_LE,
    [TS_GT] = OP_LT,
    [TS_GE] = OP_LE,
};

opcode opcode_of(ts_op op) {
  return op >= 0 && op < COUNT_OF(opcodes) && opcodes[op] ? opcodes[op] : OP_COUNT;
}

/* ---- Leaves ---- */

const expr *builder_add_variable(ts_builder *b, ts_type type, int64_t extent) {
  PUSH(&b->arena, b->extents, b->variable_count, extent);
  return expr_variable(&b->arena, type, b->variable_count - 1);
}

static int32_t make_axis(ts_builder *b, const void *arguments) {
  int64_t extent = *(const int64_t *)arguments;
  if (extent < 0 || extent > MAX_ELEMENTS)
    arena_fail(&b->arena, extent < 0 ? TS_ERROR_INVALID : TS_ERROR_LIMIT,
               "the extent %" PRId64 " is not between 0 and %" PRId64, extent, MAX_ELEMENTS);
  return builder_expr_id(b, builder_add_variable(b, TS_I64, extent));
}

ts_expr ts_axis(ts_builder *b, int64_t extent) {
  return builder_run(b, __func__, make_axis, &extent);
}

typedef struct literal {
  ts_type type, given_type;
  scalar given;
} literal;

static int32_t make_constant(ts_builder *b, const void *arguments) {
  const literal *l = arguments;
  builder_check_type(b, l->type);
  scalar value = scalar_cast(l->type, l->given_type, l->given);
  scalar back = scalar_cast(l->given_type, l->type, value);
  /* The largest integers of 64 bits round to the very float that is too large for them. */
  bool is_beyond =
      l->given_type == TS_F64 && l->given.real >= (l->type == TS_U64 ? 0x1p64 : 0x1p63);
  if (!type_is_float(l->type) &&
      (is_beyond || !scalar_binary(OP_EQ, l->given_type, back, l->given).integer))
    REFUSE(b, "the type %s cannot hold %s", ts_type_name(l->type),
           expr_text(&b->arena, expr_scalar(&b->arena, l->given_type, l->given), NULL));
  return builder_expr_id(b, expr_scalar(&b->arena, l->type, value));
}

ts_expr ts_int(ts_builder *b, ts_type type, int64_t value) {
  return builder_run(b, __func__, make_constant, &(literal){type, TS_I64, {.integer = value}});
}

ts_expr ts_float(ts_builder *b, ts_type type, double value) {
  return builder_run(b, __func__, make_constant, &(literal){type, TS_F64, {.real = value}});
}

/* ---- Loads ---- */

typedef struct loading {
  ts_tensor tensor;
  uint32_t rank;
  const ts_expr *indices;
} loading;

static const expr *checked_index(ts_builder *b, const tensor *t, int dimension, const expr *index) {
  if (index->type != TS_I64)
    REFUSE(b, "index %d of \"%s\" is %s, not i64; convert it with ts_cast", dimension, t->name,
           ts_type_name(index->type));
  if (!index->reads)
    return index;
  int64_t extent = t->shape.extents[dimension];
  if (!extent)
    REFUSE(b, "dimension %d of \"%s\" is empty, so a loaded index cannot be clamped into it",
           dimension, t->name);
  return expr_by(&b->arena, OP_MIN, expr_by(&b->arena, OP_MAX, index, 0), extent - 1);
}

static int32_t make_load(ts_builder *b, const void *arguments) {
  const loading *l = arguments;
  int place = builder_tensor_place(b, l->tensor);
  const tensor *t = &b->tensors[place];
  if (l->rank != (uint32_t)t->shape.rank)
    REFUSE(b, "\"%s\" has rank %d, but %u indices are given", t->name, t->shape.rank, l->rank);
  builder_check_list(b, "indices", l->rank, l->indices);
  const expr *indices[MAX_RANK];
  for (int d = 0; d < t->shape.rank; d++)
    indices[d] = checked_index(b, t, d, builder_expr(b, l->indices[d]));
  return builder_expr_id(b, expr_load(&b->arena, t->type, place, t->shape.rank, indices));
}

ts_expr ts_load(ts_builder *b, ts_tensor tensor, uint32_t rank, const ts_expr *indices) {
  return builder_run(b, __func__, make_load, &(loading){tensor, rank, indices});
}

/* ---- Operations ---- */

typedef struct application {
  int32_t code; /* an operation, or the type of a cast */
  ts_expr x, y, z;
} application;

static opcode checked_opcode(ts_builder *b, ts_op op, int arity) {
  opcode code = opcode_of(op);
  if (code == OP_COUNT || operations[code].arity != arity)
    REFUSE(b, "%d is not a %s operation", op, arity == 1 ? "unary" : "binary");
  return code;
}

static ts_expr checked_id(ts_builder *b, const expr *e) {
  const char *fault = operand_fault(&b->arena, e);
  if (fault)
    REFUSE(b, "%s", fault);
  return builder_expr_id(b, e);
}

static int32_t make_unary(ts_builder *b, const void *arguments) {
  const application *call = arguments;
  opcode op = checked_opcode(b, call->code, 1);
  return checked_id(b, expr_unary(&b->arena, op, builder_expr(b, call->x)));
}

ts_expr ts_unary(ts_builder *b, ts_op op, ts_expr x) {
  return builder_run(b, __func__, make_unary, &(application){op, x});
}

static int32_t make_binary(ts_builder *b, const void *arguments) {
  const application *call = arguments;
  opcode op = checked_opcode(b, call->code, 2);
  const expr *x = builder_expr(b, call->x), *y = builder_expr(b, call->y);
  bool swaps = call->code == TS_GT || call->code == TS_GE;
  return checked_id(b, expr_binary(&b->arena, op, swaps ? y : x, swaps ? x : y));
}

ts_expr ts_binary(ts_builder *b, ts_op op, ts_expr x, ts_expr y) {
  return builder_run(b, __func__, make_binary, &(application){op, x, y});
}

static int32_t make_select(ts_builder *b, const void *arguments) {
  const application *call = arguments;
  const expr *condition = builder_expr(b, call->x), *then = builder_expr(b, call->y);
  return checked_id(b, expr_select(&b->arena, condition, then, builder_expr(b, call->z)));
}

ts_expr ts_select(ts_builder *b, ts_expr condition, ts_expr then, ts_expr otherwise) {
  return builder_run(b, __func__, make_select, &(application){0, condition, then, otherwise});
}

static int32_t make_cast(ts_builder *b, const void *arguments) {
  const application *call = arguments;
  builder_check_type(b, call->code);
  return builder_expr_id(b, expr_cast(&b->arena, call->code, builder_expr(b, call->x)));
}

ts_expr ts_cast(ts_builder *b, ts_type type, ts_expr x) {
  return builder_run(b, __func__, make_cast, &(application){type, x});
}

static int32_t make_reinterpretation(ts_builder *b, const void *arguments) {
  const application *call = arguments;
  builder_check_type(b, call->code);
  const expr *x = builder_expr(b, call->x);
  return checked_id(b, expr_make(&b->arena, OP_REINTERPRET, call->code, 1, 0, 1, &x));
}

ts_expr ts_reinterpret(ts_builder *b, ts_type type, ts_expr x) {
  return builder_run(b, __func__, make_reinterpretation, &(application){type, x});
}

static int32_t find_type(ts_builder *b, const void *id) {
  return builder_expr(b, *(const ts_expr *)id)->type;
}

ts_type builder_type(ts_builder *b, ts_expr id) { return builder_run(b, __func__, find_type, &id); }
