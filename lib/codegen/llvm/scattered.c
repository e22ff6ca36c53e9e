/* Emits gathers and scatters lane by lane, where each lane's place is plain arithmetic. LLVM would
 * compute the addresses in vectors and then take those apart, and a CPU's gather is no faster. */
#include "codegen/llvm/emitter.h"
#include "ir/linear.h"
#include "ir/simplify.h"

/* Neighbouring writes are transposed within groups of so many lanes of 32 bits. */
enum { QUAD = 4 };

/* ---- One lane ---- */

static bool has_plain_lanes(const expr *e) {
  if (e->lanes == 1 || e->op == OP_LANE || e->op == OP_BROADCAST || e->op == OP_FIRST_LANES)
    return true;
  bool plain = !type_is_float(e->type);
  plain &= e->op != OP_READ && e->op != OP_REGISTER && e->op != OP_CALL && e->op != OP_INTERLEAVE;
  for (int i = 0; plain && i < e->count; i++)
    plain = has_plain_lanes(e->args[i]);
  return plain;
}

static const expr *spell_lane(arena *a, const expr *e, int lane) {
  if (e->lanes == 1 || e->op == OP_BROADCAST)
    return e->lanes == 1 ? e : e->args[0];
  if (e->op == OP_LANE)
    return expr_int(a, e->type, lane);
  if (e->op == OP_FIRST_LANES)
    return expr_binary(a, OP_LT, expr_index(a, lane), e->args[0]);
  const expr **args = NEW_ARRAY(a, const expr *, e->count);
  for (int i = 0; i < e->count; i++)
    args[i] = spell_lane(a, e->args[i], lane);
  return expr_make(a, e->op, e->type, 1, e->id, e->count, args);
}

static const expr *lane_of(emitter *em, const expr *e, int lane) {
  return simplify(em->arena, NULL, spell_lane(em->arena, e, lane));
}

static const expr *lane_mask(emitter *em, const expr *mask, int lane) {
  return mask ? lane_of(em, mask, lane) : expr_int(em->arena, TS_BOOL, true);
}

static bool goes_by_lanes(const emitter *em, const expr *offset, const expr *mask) {
  return !em->machine->backend->gpu && !em->machine->least_scale && offset->lanes > 1 &&
         has_plain_lanes(offset) && (!mask || has_plain_lanes(mask));
}

/* ---- Reads ---- */

LLVMValueRef gather_by_lanes(emitter *em, const expr *read) {
  if (!goes_by_lanes(em, read->args[0], read_mask(read)))
    return NULL;
  LLVMValueRef vector = LLVMConstNull(value_type(em, read->type, read->lanes));
  for (int i = 0; i < read->lanes; i++) {
    const expr *mask = lane_mask(em, read_mask(read), i);
    bool is_known = mask->op == OP_CONSTANT;
    if (is_known && !mask->integer)
      continue;
    const expr *element = expr_read(em->arena, read->type, 1, (int)read->id,
                                    lane_of(em, read->args[0], i), is_known ? NULL : mask);
    vector = LLVMBuildInsertElement(em->builder, vector, emit_read(em, element),
                                    index_constant(em, i), "");
  }
  return vector;
}

/* ---- Writes ---- */

/* The lanes that it writes, as bits; or 0 if it is no scatter for this file. */
static uint64_t written_lanes(emitter *em, const statement *s) {
  if (s->kind != STATEMENT_WRITE || !goes_by_lanes(em, s->offset, s->mask) ||
      s->value->type == TS_BOOL)
    return 0;
  uint64_t lanes = 0;
  for (int i = 0; i < s->offset->lanes; i++) {
    const expr *mask = lane_mask(em, s->mask, i);
    if (mask->op != OP_CONSTANT)
      return 0;
    lanes |= (uint64_t)(mask->integer != 0) << i;
  }
  return lanes;
}

/* Whether it writes just behind each lane of `first`, so many elements on, whatever that wrote. */
static bool follows(emitter *em, const statement *first, const statement *s, int distance) {
  if (written_lanes(em, s) != written_lanes(em, first) || s->id != first->id ||
      s->offset->lanes != first->offset->lanes || s->offset->reads ||
      expr_has(s->value, OP_READ, s->id))
    return false;
  for (int i = 0; i < s->offset->lanes; i++) {
    linear gap =
        linear_difference(em->arena, lane_of(em, s->offset, i), lane_of(em, first->offset, i));
    if (gap.count || gap.constant != distance)
      return false;
  }
  return true;
}

static const expr *zip_pair(arena *a, const statement *const *writes, int lane) {
  return expr_interleave(a, writes[0]->value, writes[1]->value, QUAD, 1, lane % QUAD / 2);
}

/* The elements that 1, 2 or 4 writes have in one lane. */
static LLVMValueRef across(emitter *em, const statement *const *writes, int count, int lane) {
  arena *a = em->arena;
  if (count == 1)
    return LLVMBuildExtractElement(em->builder, emit_expr(em, writes[0]->value),
                                   index_constant(em, lane), "");
  const expr *zipped = zip_pair(a, writes, lane);
  if (count == QUAD)
    zipped = expr_interleave(a, zipped, zip_pair(a, writes + 2, lane), QUAD, 2, lane % 2);
  LLVMValueRef x = emit_expr(em, zipped);
  int first = lane - lane % QUAD + lane * count % QUAD;
  return pick_lanes(em, x, x, count, (int[]){first, first + 1, first + 2, first + 3});
}

int scatter_by_lanes(emitter *em, const statement *const *list, int available) {
  const statement *first = list[0];
  uint64_t lanes = written_lanes(em, first);
  if (!lanes)
    return 0;
  int count = 1;
  size_t bytes = ts_type_size(first->value->type);
  if (bytes == sizeof(float) && first->offset->lanes % QUAD == 0)
    while (count < available && count < QUAD && follows(em, first, list[count], count))
      count++;
  count = count == 3 ? 2 : count;
  LLVMValueRef *pieces = NEW_ARRAY(em->arena, LLVMValueRef, first->offset->lanes);
  for (int i = 0; i < first->offset->lanes; i++)
    pieces[i] = lanes >> i & 1 ? across(em, list, count, i) : NULL;
  for (int i = 0; i < first->offset->lanes; i++)
    if (pieces[i]) {
      LLVMValueRef to = emit_address(em, first->id, lane_of(em, first->offset, i));
      LLVMSetAlignment(LLVMBuildStore(em->builder, pieces[i], to), (unsigned)bytes);
    }
  em->buffer_versions[first->id]++;
  return count;
}
