/* Emits expressions, each distinct computation once. */
#include "codegen/llvm/emitter.h"

static LLVMValueRef emit_constant(emitter *em, const expr *e) {
  if (!type_is_float(e->type))
    return int_like(em, LLVMConstNull(value_type(em, e->type, 1)), e->integer);
  ts_type exact = e->type == TS_F64 ? TS_F64 : TS_F32;
  return emit_cast(em, exact, e->type, LLVMConstReal(value_type(em, exact, 1), e->real));
}

LLVMValueRef register_slot(emitter *em, int64_t id, LLVMTypeRef type) {
  if (!em->register_slots[id]) {
    place from = em->at;
    move_to(em, em->entry);
    em->register_slots[id] = LLVMBuildAlloca(em->builder, type, "");
    move_to(em, from);
  }
  return em->register_slots[id];
}

static LLVMValueRef lane_numbers(emitter *em, ts_type type, int lanes) {
  LLVMValueRef zero = LLVMConstNull(value_type(em, type, 1));
  LLVMValueRef *numbers = NEW_ARRAY(em->arena, LLVMValueRef, lanes);
  for (int i = 0; i < lanes; i++)
    numbers[i] = int_like(em, zero, i);
  return lanes == 1 ? zero : LLVMConstVector(numbers, (unsigned)lanes);
}

static LLVMValueRef interleave(emitter *em, const expr *e, const LLVMValueRef *x) {
  int *picks = NEW_ARRAY(em->arena, int, e->lanes);
  for (int i = 0; i < e->lanes; i++)
    picks[i] = interleaved_lane(e, i);
  return pick_lanes(em, x[0], x[1], e->lanes, picks);
}

const expr *active_lanes(arena *a, const expr *mask) {
  return expr_by(a, OP_MIN, expr_by(a, OP_MAX, mask->args[0], 0), mask->lanes);
}

/* The mask as a comparison, with the count clamped so that it fits in lanes of i32. */
static const expr *expand_first_lanes(arena *a, const expr *mask) {
  return expr_binary(a, OP_LT, expr_make(a, OP_LANE, TS_I32, mask->lanes, 0, 0, NULL),
                     expr_broadcast(a, expr_cast(a, TS_I32, active_lanes(a, mask)), mask->lanes));
}

/* The constant that fills every lane of `e`, or null. */
static const expr *uniform_constant(const expr *e) {
  const expr *scalar = e->op == OP_BROADCAST ? e->args[0] : e;
  return scalar->op == OP_CONSTANT ? scalar : NULL;
}

static LLVMValueRef compute_floor_division(emitter *em, const expr *e, const LLVMValueRef *x) {
  const expr *divisor = uniform_constant(e->args[1]);
  if (type_is_signed(e->type) && divisor && divisor->integer > 0)
    return emit_floor_by(em, e->op, x[0], divisor->integer);
  return emit_binary(em, e->op, e->type, x[0], x[1]);
}

/* `x` has the values of the operands. */
static LLVMValueRef compute(emitter *em, const expr *e, const LLVMValueRef *x) {
  LLVMTypeRef type = value_type(em, e->type, e->lanes);
  switch (e->op) {
  case OP_REGISTER: return LLVMBuildLoad2(em->builder, type, register_slot(em, e->id, type), "");
  case OP_SELECT: return choose(em, x[0], x[1], x[2]);
  case OP_CAST: return emit_cast(em, e->args[0]->type, e->type, x[0]);
  case OP_REINTERPRET: return reinterpret(em, x[0], e->type);
  case OP_BROADCAST: return broadcast(em, x[0], e->lanes);
  case OP_LANE: return lane_numbers(em, e->type, e->lanes);
  case OP_EXTRACT: return LLVMBuildExtractElement(em->builder, x[0], index_constant(em, e->id), "");
  case OP_INTERLEAVE: return interleave(em, e, x);
  case OP_FOLD_LANES: return emit_fold(em, (opcode)e->id, e->type, x[0]);
  case OP_FLOOR_DIV:
  case OP_FLOOR_MOD: return compute_floor_division(em, e, x);
  default:
    return e->count == 1 ? emit_unary(em, e->op, e->type, x[0])
                         : emit_binary(em, e->op, e->args[0]->type, x[0], x[1]);
  }
}

static LLVMValueRef emit_operation(emitter *em, const expr *e) {
  value_key key = {e->op, e->type, e->lanes, e->id};
  if (e->op == OP_REGISTER)
    key.version = em->register_versions[e->id];
  else if (e->count)
    key.version = e->args[0]->type; /* LLVM's types do not tell signed from unsigned. */
  for (int i = 0; i < e->count; i++)
    key.operands[i] = emit_expr(em, e->args[i]);
  LLVMValueRef *slot = value_slot(em, key);
  if (!*slot)
    *slot = compute(em, e, key.operands);
  return *slot;
}

/* The operand of a sum or a difference that is a product to fuse with it, or -1. */
static int fused_operand(const expr *e) {
  if (e->type != TS_F32 && e->type != TS_F64)
    return -1;
  return e->args[1]->op == OP_MUL ? 1 : e->args[0]->op == OP_MUL ? 0 : -1;
}

static LLVMValueRef emit_sum(emitter *em, const expr *e) {
  if (e->op == OP_ADD && op_accumulates(e->args[1]->op)) {
    LLVMValueRef sum = emit_expr(em, e->args[0]), codes = emit_expr(em, e->args[1]->args[0]);
    return emit_dot_add(em, e->args[1]->op, sum, codes, emit_expr(em, e->args[1]->args[1]));
  }
  LLVMValueRef indexed = emit_indexed_sum(em, e);
  if (indexed)
    return indexed;
  int fused = fused_operand(e);
  if (fused < 0)
    return emit_operation(em, e);
  /* Left to right, so that a long sum of products holds the factors of just one at a time. */
  LLVMValueRef z = fused == 1 ? emit_expr(em, e->args[0]) : NULL;
  LLVMValueRef x = emit_expr(em, e->args[fused]->args[0]);
  LLVMValueRef y = emit_expr(em, e->args[fused]->args[1]);
  if (fused == 0)
    z = emit_expr(em, e->args[1]);
  LLVMValueRef *slot =
      value_slot(em, (value_key){KEY_MULTIPLY_ADD, .id = 2 * e->op + fused, .operands = {x, y, z}});
  if (*slot)
    return *slot;
  if (e->op == OP_SUB && fused == 1)
    x = emit_unary(em, OP_NEG, e->type, x);
  else if (e->op == OP_SUB)
    z = emit_unary(em, OP_NEG, e->type, z);
  return *slot = multiply_add(em, x, y, z);
}

bool selects_or_zero(const expr *e) {
  const expr *otherwise = e->op == OP_SELECT ? uniform_constant(e->args[2]) : NULL;
  return otherwise && otherwise->integer == 0;
}

/* Padding with zeros selects just what its masked read gives anyway. */
static bool is_read_or_zero(const expr *select) {
  const expr *read = select->args[1];
  return read->op == OP_READ && read_mask(read) && expr_equal(read_mask(read), select->args[0]) &&
         selects_or_zero(select);
}

static LLVMValueRef emit_here(emitter *em, const expr *e) {
  switch (e->op) {
  case OP_CONSTANT: return emit_constant(em, e);
  case OP_VARIABLE:
    return e->id < em->kernel->binding_count ? em->bindings[e->id] : loop_of(em, e->id)->counter;
  case OP_LOAD: arena_fail(em->arena, TS_ERROR_INTERNAL, "a load was not lowered to a read");
  case OP_READ: return emit_read(em, e);
  case OP_CALL: return emit_call(em, e);
  case OP_THREAD:
  case OP_SHUFFLE:
  case OP_MATRICES:
  case OP_WGMMA:
  case OP_ENGINE:
  case OP_MMA: return em->machine->backend->gpu->emit_operation(em, e);
  case OP_FIRST_LANES: return emit_expr(em, expand_first_lanes(em->arena, e));
  case OP_SELECT: return is_read_or_zero(e) ? emit_read(em, e->args[1]) : emit_operation(em, e);
  case OP_ADD:
  case OP_SUB: return emit_sum(em, e);
  default: return emit_operation(em, e);
  }
}

LLVMValueRef emit_expr(emitter *em, const expr *e) {
  place from = hoist(em, e);
  LLVMValueRef value = emit_here(em, e);
  move_to(em, from);
  return value;
}
