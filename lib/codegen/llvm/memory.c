/* Emits addresses and the accesses through them.
 *
 * An offset that is linear in a loop's variable becomes a pointer that the loop steps, and a
 * trailing constant stays apart, so an inner loop addresses memory by base and displacement. */
#include "codegen/llvm/emitter.h"
#include "runtime/image.h"

#include <llvm/Config/llvm-config.h>

static ts_type stored_type(ts_type type) { return type == TS_BOOL ? TS_U8 : type; }

/* Not `inbounds`, since the offset of an access that is masked off may be wild. */
static LLVMValueRef displace(emitter *em, ts_type type, LLVMValueRef pointer, LLVMValueRef offset) {
  if (LLVMIsNull(offset) && lanes_of(offset) == 1)
    return pointer;
  return LLVMBuildGEP2(em->builder, value_type(em, stored_type(type), 1), pointer, &offset, 1, "");
}

static LLVMValueRef locate_buffer(emitter *em, const buffer *b) {
  if (em->machine->backend->gpu)
    return em->machine->backend->gpu->locate_buffer(em, b);
  static const unsigned argument_of[] = {
      [STORAGE_PARAMETER] = 0, [STORAGE_SHARED] = 1, [STORAGE_SCRATCH] = 2};
  LLVMValueRef base = LLVMGetParam(em->function, argument_of[b->storage]);
  LLVMValueRef position = index_constant(em, b->place);
  if (b->storage != STORAGE_PARAMETER)
    return displace(em, TS_U8, base, position);
  LLVMValueRef entry = LLVMBuildGEP2(em->builder, pointer_type(em), base, &position, 1, "");
  return LLVMBuildLoad2(em->builder, pointer_type(em), entry, "");
}

static LLVMValueRef buffer_start(emitter *em, int64_t id) {
  place from = em->at;
  move_to(em, em->entry);
  LLVMValueRef *slot = value_slot(em, (value_key){KEY_BUFFER, .id = id});
  if (!*slot)
    *slot = locate_buffer(em, &em->kernel->buffers[id]);
  move_to(em, from);
  return *slot;
}

/* start + step * the loop's variable, where `start` is known before the loop. */
static LLVMValueRef step_through(emitter *em, open_loop *loop, ts_type type, LLVMValueRef start,
                                 int64_t step) {
  place from = em->at;
  move_to(em, loop->header);
  value_key key = {KEY_STEPPING_POINTER, type, .id = step, .operands = {start, loop->counter}};
  LLVMValueRef *slot = value_slot(em, key);
  if (!*slot) {
    LLVMPositionBuilderBefore(em->builder, loop->counter);
    *slot = LLVMBuildPhi(em->builder, LLVMTypeOf(start), "");
    move_to(em, loop->before);
    LLVMValueRef first = displace(em, type, start, apply_int(em, LLVMMul, loop->first, step));
    LLVMAddIncoming(*slot, &first, &loop->before.block, 1);
    PUSH(em->arena, loop->pointers, loop->pointer_count, (stepping_pointer){*slot, type, step});
  }
  move_to(em, from);
  return *slot;
}

void step_pointers(emitter *em, const open_loop *loop) {
  for (int i = 0; i < loop->pointer_count; i++) {
    const stepping_pointer *p = &loop->pointers[i];
    LLVMValueRef next = displace(em, p->type, p->phi, index_constant(em, p->step));
    LLVMAddIncoming(p->phi, &next, &em->at.block, 1);
  }
}

/* The c for which `term` is a variable times c, or 0. */
static int64_t stride_of(const expr *term) {
  if (term->op == OP_MUL && term->args[0]->op == OP_VARIABLE && term->args[1]->op == OP_CONSTANT)
    return term->args[1]->integer;
  return term->op == OP_VARIABLE;
}

static LLVMValueRef pointer_to(emitter *em, int64_t id, const expr *offset) {
  ts_type type = em->kernel->buffers[id].type;
  const expr *rest = offset->op == OP_ADD ? offset->args[0] : NULL;
  const expr *term = offset->op == OP_ADD ? offset->args[1] : offset;
  LLVMValueRef start = rest ? pointer_to(em, id, rest) : buffer_start(em, id);
  /* A GPU's block has one task, which is no loop. */
  if (stride_of(term) && term->last_variable >= em->kernel->binding_count &&
      LLVMIsAPHINode(loop_of(em, term->last_variable)->counter) &&
      (!rest || (!rest->reads && rest->last_variable < term->last_variable)))
    return step_through(em, loop_of(em, term->last_variable), type, start, stride_of(term));

  place from = hoist(em, offset);
  LLVMValueRef distance = emit_expr(em, term);
  LLVMValueRef *slot =
      value_slot(em, (value_key){KEY_DISPLACED_POINTER, type, .operands = {start, distance}});
  if (!*slot)
    *slot = displace(em, type, start, distance);
  move_to(em, from);
  return *slot;
}

/* An access is at `pointer`, and `offset` elements on, which is a constant or a vector. */
typedef struct address {
  LLVMValueRef pointer, offset;
  unsigned alignment; /* in bytes */
} address;

static address address_of_lanes(emitter *em, int64_t id, const expr *offset) {
  for (int i = 0; offset->op == OP_ADD && i < 2; i++)
    if (offset->args[i]->op == OP_BROADCAST) {
      LLVMValueRef pointer = pointer_to(em, id, offset->args[i]->args[0]);
      return (address){pointer, emit_expr(em, offset->args[1 - i])};
    }
  LLVMValueRef start = buffer_start(em, id);
  return (address){start, emit_expr(em, offset)};
}

static address address_parts(emitter *em, int64_t id, const expr *offset) {
  if (offset->lanes > 1)
    return address_of_lanes(em, id, offset);
  if (offset->op == OP_CONSTANT)
    return (address){buffer_start(em, id), index_constant(em, offset->integer)};
  if (offset->op == OP_ADD && offset->args[1]->op == OP_CONSTANT)
    return (address){pointer_to(em, id, offset->args[0]),
                     index_constant(em, offset->args[1]->integer)};
  return (address){pointer_to(em, id, offset), index_constant(em, 0)};
}

/* A GPU's buffers are aligned, and it moves a vector at once only if that is too. */
static address address_of(emitter *em, int64_t id, const expr *offset) {
  address at = address_parts(em, id, offset);
  at.alignment = (unsigned)ts_type_size(em->kernel->buffers[id].type);
  if (em->machine->backend->gpu && offset->lanes == 1)
    at.alignment *= (unsigned)offset_alignment(em->arena, offset, GPU_ALIGNMENT / at.alignment);
  return at;
}

LLVMValueRef emit_address(emitter *em, int64_t id, const expr *offset) {
  address at = address_of(em, id, offset);
  return displace(em, em->kernel->buffers[id].type, at.pointer, at.offset);
}

/* `arguments` are those of LLVM 19, where the alignment follows the pointer. */
static LLVMValueRef call_masked(emitter *em, const char *name, LLVMTypeRef type,
                                LLVMValueRef arguments[4], int pointer_at) {
  LLVMTypeRef overloads[] = {type, LLVMTypeOf(arguments[pointer_at])};
#if LLVM_VERSION_MAJOR >= 22
  uint64_t alignment = LLVMConstIntGetZExtValue(arguments[pointer_at + 1]);
  for (int i = pointer_at + 1; i < 3; i++)
    arguments[i] = arguments[i + 1];
  LLVMValueRef call = call_intrinsic(em, name, 2, overloads, 3, arguments);
  LLVMAddCallSiteAttribute(call, (unsigned)pointer_at + 1, enum_attribute(em, "align", alignment));
  return call;
#else
  return call_intrinsic(em, name, 2, overloads, 4, arguments);
#endif
}

static LLVMValueRef alignment_of(emitter *em, address at) {
  return LLVMConstInt(value_type(em, TS_I32, 1), at.alignment, false);
}

static LLVMValueRef mask_of_lanes(emitter *em, LLVMValueRef mask, int lanes) {
  return mask ? broadcast(em, mask, lanes) : LLVMConstAllOnes(value_type(em, TS_BOOL, lanes));
}

/* A constant to read instead of the buffer, which spares a scalar mask a branch. */
static LLVMValueRef zeros(emitter *em, ts_type type, int lanes) {
  const char *name = arena_format(em->arena, "zeros.%s.%d", ts_type_name(type), lanes);
  LLVMValueRef global = LLVMGetNamedGlobal(em->module, name);
  if (!global) {
    global = LLVMAddGlobal(em->module, value_type(em, type, lanes), name);
    LLVMSetInitializer(global, LLVMConstNull(value_type(em, type, lanes)));
    LLVMSetGlobalConstant(global, true);
    LLVMSetLinkage(global, LLVMPrivateLinkage);
  }
  return global;
}

static bool is_predicate(LLVMValueRef mask) {
  return mask && LLVMGetTypeKind(LLVMTypeOf(mask)) == LLVMScalableVectorTypeKind;
}

static LLVMValueRef load(emitter *em, ts_type type, int lanes, address at, LLVMValueRef mask);

/* For a GPU, LLVM 19 reads 16 bytes in one instruction even if they are not aligned. */
static LLVMValueRef load_bytes_by_halves(emitter *em, ts_type type, address at) {
  enum { HALF = GPU_ALIGNMENT / 2 };
  LLVMValueRef first = load(em, type, HALF, at, NULL);
  at.offset = apply_int(em, LLVMAdd, at.offset, HALF);
  int lanes[GPU_ALIGNMENT];
  for (int i = 0; i < GPU_ALIGNMENT; i++)
    lanes[i] = i;
  return pick_lanes(em, first, load(em, type, HALF, at, NULL), GPU_ALIGNMENT, lanes);
}

static LLVMValueRef load(emitter *em, ts_type type, int lanes, address at, LLVMValueRef mask) {
  if (LLVM_VERSION_MAJOR < 22 && em->machine->backend->gpu && lanes == GPU_ALIGNMENT &&
      ts_type_size(type) == 1 && at.alignment < GPU_ALIGNMENT && lanes_of(at.offset) == 1 &&
      (!mask || mask == LLVMConstAllOnes(LLVMTypeOf(mask))))
    return load_bytes_by_halves(em, type, at);
  LLVMTypeRef loaded = value_type(em, type, lanes);
  LLVMValueRef pointer = displace(em, type, at.pointer, at.offset);
  if (is_predicate(mask)) {
    LLVMTypeRef whole = scalable_type(loaded);
    LLVMValueRef arguments[] = {pointer, alignment_of(em, at), mask, LLVMConstNull(whole)};
    return from_scalable(em, call_masked(em, "llvm.masked.load", whole, arguments, 0), loaded);
  }
  bool gathers = lanes_of(pointer) > 1;
  if (mask && lanes == 1 && em->machine->backend->gpu) {
    LLVMTypeRef one = LLVMVectorType(loaded, 1);
    LLVMValueRef arguments[] = {
        pointer, alignment_of(em, at),
        LLVMBuildBitCast(em->builder, mask, LLVMVectorType(LLVMTypeOf(mask), 1), ""),
        LLVMConstNull(one)};
    return LLVMBuildBitCast(em->builder, call_masked(em, "llvm.masked.load", one, arguments, 0),
                            loaded, "");
  }
  /* LLVM 22 would read all of an aligned vector under a constant mask, and not zero the rest. */
  if (mask && lanes_of(mask) > 1 && em->machine->backend->gpu)
    at.alignment = (unsigned)ts_type_size(type);
  if (gathers || (mask && (lanes_of(mask) > 1 || em->machine->backend->gpu))) {
    LLVMValueRef arguments[] = {pointer, alignment_of(em, at), mask_of_lanes(em, mask, lanes),
                                LLVMConstNull(loaded)};
    LLVMValueRef value =
        call_masked(em, gathers ? "llvm.masked.gather" : "llvm.masked.load", loaded, arguments, 0);
    /* LLVM 22 aborts on SVE if it sees gathered bytes widened over several registers. */
    bool hides = gathers && ts_type_size(type) == 1 && em->machine->least_scale > 1;
    return hides ? LLVMBuildFreeze(em->builder, value, "") : value;
  }
  if (mask)
    pointer = choose(em, mask, pointer, zeros(em, type, lanes));
  LLVMValueRef value = LLVMBuildLoad2(em->builder, loaded, pointer, "");
  LLVMSetAlignment(value, at.alignment);
  LLVMSetVolatile(value, lanes > 1 && em->machine->clusters_loads);
  return value;
}

/* A remainder's mask becomes a predicate at once, where it would pass through a vector of bools. */
static LLVMValueRef emit_mask(emitter *em, const expr *mask, ts_type type, address at) {
  if (!mask)
    return NULL;
  LLVMTypeRef accessed = value_type(em, stored_type(type), mask->lanes);
  if (mask->op == OP_FIRST_LANES && lanes_of(at.offset) == 1 && fits_scalable(em, accessed))
    return scalable_first_lanes(em, mask, accessed);
  return emit_expr(em, mask);
}

LLVMValueRef emit_read(emitter *em, const expr *read) {
  LLVMValueRef gathered = gather_by_lanes(em, read);
  if (gathered)
    return gathered;
  address at = address_of(em, read->id, read->args[0]);
  LLVMValueRef mask = emit_mask(em, read_mask(read), read->type, at);
  LLVMValueRef *slot = value_slot(em, (value_key){OP_READ,
                                                  read->type,
                                                  read->lanes,
                                                  read->id,
                                                  em->buffer_versions[read->id],
                                                  {at.pointer, at.offset, mask}});
  ts_type stored = stored_type(read->type);
  if (!*slot)
    *slot = emit_cast(em, stored, read->type, load(em, stored, read->lanes, at, mask));
  return *slot;
}

static bool are_on(LLVMValueRef mask, int first, int count) {
  bool on = first + count <= lanes_of(mask);
  for (int i = first; on && i < first + count; i++)
    on = !LLVMIsNull(LLVMGetAggregateElement(mask, (unsigned)i));
  return on;
}

/* Covers the lanes that a constant mask leaves on with plain stores, each of a power of two. Gives
 * false, and stores nothing, if the machine's masked store is the better way. */
static bool store_in_pieces(emitter *em, ts_type type, LLVMValueRef value, address at,
                            LLVMValueRef mask) {
  enum { MOST_PIECES = 4 };
  int firsts[MOST_PIECES], widths[MOST_PIECES], count = 0;
  if (!mask || !LLVMIsAConstantVector(mask) || lanes_of(at.offset) > 1)
    return false;
  for (int first = 0, width; first < lanes_of(mask); first += width) {
    for (width = 1; are_on(mask, first, 2 * width);)
      width *= 2;
    if (!are_on(mask, first, width))
      continue;
    if (count == MOST_PIECES)
      return false;
    firsts[count] = first;
    widths[count++] = width;
  }
  bool is_lone_lane = count == 1 && widths[0] == 1;
  if (!em->machine->masks_stores_slowly && !(em->machine->overwrites_lone_lanes && is_lone_lane))
    return false;
  for (int i = 0; i < count; i++) {
    LLVMValueRef to = displace(em, type, at.pointer, apply_int(em, LLVMAdd, at.offset, firsts[i]));
    LLVMSetAlignment(LLVMBuildStore(em->builder, take_lanes(em, value, firsts[i], widths[i]), to),
                     at.alignment);
  }
  return true;
}

static void store_masked(emitter *em, ts_type type, LLVMValueRef value, address at,
                         LLVMValueRef mask) {
  if (store_in_pieces(em, type, value, at, mask))
    return;
  LLVMValueRef pointer = displace(em, type, at.pointer, at.offset);
  bool scatters = lanes_of(pointer) > 1;
  if (is_predicate(mask))
    value = to_scalable(em, value);
  else
    mask = mask_of_lanes(em, mask, lanes_of(value));
  LLVMValueRef arguments[] = {value, pointer, alignment_of(em, at), mask};
  call_masked(em, scatters ? "llvm.masked.scatter" : "llvm.masked.store", LLVMTypeOf(value),
              arguments, 1);
}

void emit_write(emitter *em, const statement *write, const expr *mask) {
  ts_type type = stored_type(write->value->type);
  LLVMValueRef value = emit_cast(em, write->value->type, type, emit_expr(em, write->value));
  address at = address_of(em, write->id, write->offset);
  if (mask || lanes_of(at.offset) > 1) {
    store_masked(em, type, value, at, emit_mask(em, mask, type, at));
  } else {
    LLVMValueRef pointer = displace(em, type, at.pointer, at.offset);
    LLVMSetAlignment(LLVMBuildStore(em->builder, value, pointer), at.alignment);
  }
  em->buffer_versions[write->id]++;
}

void emit_prefetch(emitter *em, const statement *prefetch) {
  enum { FOR_READING = 0, INTO_SECOND_LEVEL = 2, OF_DATA = 1 };
  if (em->machine->backend->gpu)
    return;
  LLVMTypeRef i32 = value_type(em, TS_I32, 1), overload = pointer_type(em);
  LLVMValueRef arguments[] = {
      emit_address(em, prefetch->id, prefetch->offset), LLVMConstInt(i32, FOR_READING, false),
      LLVMConstInt(i32, INTO_SECOND_LEVEL, false), LLVMConstInt(i32, OF_DATA, false)};
  call_intrinsic(em, "llvm.prefetch", 1, &overload, COUNT_OF(arguments), arguments);
}
