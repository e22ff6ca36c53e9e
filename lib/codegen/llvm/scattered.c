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

/* Equal gathers thus give one value, as other equal reads do. */
static LLVMValueRef insert_lane(emitter *em, LLVMValueRef vector, LLVMValueRef element, int lane) {
  LLVMValueRef *slot =
      value_slot(em, (value_key){KEY_GATHERED_LANE, .id = lane, .operands = {vector, element}});
  if (!*slot)
    *slot = LLVMBuildInsertElement(em->builder, vector, element, index_constant(em, lane), "");
  return *slot;
}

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
    vector = insert_lane(em, vector, emit_read(em, element), i);
  }
  return vector;
}

/* ---- Writes ---- */

/* The offset of each lane that it writes, and null for the others. Gives null if it is no scatter
 * for this file. */
static const expr **written_places(emitter *em, const statement *s) {
  if (s->kind != STATEMENT_WRITE || !goes_by_lanes(em, s->offset, s->mask) ||
      s->value->type == TS_BOOL)
    return NULL;
  const expr **places = NEW_ARRAY(em->arena, const expr *, s->offset->lanes);
  for (int i = 0; i < s->offset->lanes; i++) {
    const expr *mask = lane_mask(em, s->mask, i);
    if (mask->op != OP_CONSTANT)
      return NULL;
    places[i] = mask->integer ? lane_of(em, s->offset, i) : NULL;
  }
  return places;
}

static bool lies_behind(arena *a, const expr *offset, const expr *other, int distance) {
  linear gap = linear_difference(a, offset, other);
  return !gap.count && gap.constant == distance;
}

/* Whether it writes so many elements behind each of the places of `first`, whatever that wrote. */
static bool follows(emitter *em, const statement *first, const expr *const *places,
                    const statement *s, int distance) {
  const expr **own = written_places(em, s);
  if (!own || s->id != first->id || s->offset->lanes != first->offset->lanes || s->offset->reads ||
      expr_has(s->value, OP_READ, s->id))
    return false;
  for (int i = 0; i < s->offset->lanes; i++)
    if (!own[i] != !places[i] || (own[i] && !lies_behind(em->arena, own[i], places[i], distance)))
      return false;
  return true;
}

static const expr *zip_pair(arena *a, const statement *const *writes, int lane) {
  return expr_interleave(a, writes[0]->value, writes[1]->value, QUAD, 1, lane % QUAD / 2);
}

/* The elements that 1, 2 or 4 writes have in one lane. */
static LLVMValueRef across(emitter *em, const statement *const *writes, int count, int lane) {
  arena *a = em->arena;
  if (count == 1)
    return take_lanes(em, emit_expr(em, writes[0]->value), lane, 1);
  const expr *zipped = zip_pair(a, writes, lane);
  if (count == QUAD)
    zipped = expr_interleave(a, zipped, zip_pair(a, writes + 2, lane), QUAD, 2, lane % 2);
  return take_lanes(em, emit_expr(em, zipped), lane - lane % QUAD + lane * count % QUAD, count);
}

int scatter_by_lanes(emitter *em, const statement *const *list, int available) {
  const statement *first = list[0];
  const expr **places = written_places(em, first);
  if (!places)
    return 0;
  int count = 1;
  size_t bytes = ts_type_size(first->value->type);
  if (bytes == sizeof(float) && first->offset->lanes % QUAD == 0)
    while (count < available && count < QUAD && follows(em, first, places, list[count], count))
      count++;
  count = count == 3 ? 2 : count;
  LLVMValueRef *pieces = NEW_ARRAY(em->arena, LLVMValueRef, first->offset->lanes);
  for (int i = 0; i < first->offset->lanes; i++)
    pieces[i] = places[i] ? across(em, list, count, i) : NULL;
  for (int i = 0; i < first->offset->lanes; i++)
    if (pieces[i]) {
      LLVMValueRef to = emit_address(em, first->id, places[i]);
      LLVMSetAlignment(LLVMBuildStore(em->builder, pieces[i], to), (unsigned)bytes);
    }
  em->buffer_versions[first->id]++;
  return count;
}
