/* Emits barriers, shuffles, asynchronous copies and tensor cores' steps. They are inline PTX, since
 * LLVM's intrinsics for them change from version to version. */
#include "codegen/cuda/collectives.h"

#include "lower/warps.h"
#include "runtime/image.h"

#include <string.h>

enum { MOST_WORDS = 4 };

LLVMValueRef emit_ptx(emitter *em, ptx code, ts_type type, int results, int count,
                      LLVMValueRef *arguments) {
  LLVMTypeRef *types = NEW_ARRAY(em->arena, LLVMTypeRef, count),
              *each = NEW_ARRAY(em->arena, LLVMTypeRef, results);
  for (int i = 0; i < count; i++)
    types[i] = LLVMTypeOf(arguments[i]);
  for (int i = 0; i < results; i++)
    each[i] = value_type(em, type, 1);
  LLVMTypeRef result = results == 0 ? LLVMVoidTypeInContext(em->context)
                       : results == 1
                           ? each[0]
                           : LLVMStructTypeInContext(em->context, each, (unsigned)results, false);
  LLVMTypeRef function = LLVMFunctionType(result, types, (unsigned)count, false);
  const char *constraints = arena_format(em->arena, "%s%s%s", code.constraints,
                                         code.orders_memory && *code.constraints ? "," : "",
                                         code.orders_memory ? "~{memory}" : "");
  LLVMValueRef callee =
      LLVMGetInlineAsm(function, code.text, strlen(code.text), constraints, strlen(constraints),
                       true, false, LLVMInlineAsmDialectATT, false);
  LLVMValueRef call = LLVMBuildCall2(em->builder, function, callee, arguments, (unsigned)count, "");
  LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex, enum_attribute(em, "convergent", 0));
  if (results < 2)
    return call;
  LLVMValueRef vector = LLVMGetPoison(value_type(em, type, results));
  for (int i = 0; i < results; i++)
    vector = LLVMBuildInsertElement(em->builder, vector,
                                    LLVMBuildExtractValue(em->builder, call, (unsigned)i, ""),
                                    index_constant(em, i), "");
  return vector;
}

void cuda_emit_signal(emitter *em, const statement *s) {
  const char *text = s->kind == STATEMENT_COMMIT ? "cp.async.commit_group;"
                     : s->kind == STATEMENT_WAIT
                         ? arena_format(em->arena, "cp.async.wait_group %d;", s->id)
                         : "bar.sync 0;";
  emit_ptx(em, (ptx){text, "", true}, TS_U32, 0, 0, NULL);
}

static LLVMValueRef thread_number(emitter *em) {
  return call_intrinsic(em, "llvm.nvvm.read.ptx.sreg.tid.x", 0, NULL, 0, NULL);
}

static LLVMValueRef shuffle_word(emitter *em, const expr *e, LLVMValueRef word) {
  int64_t width = e->args[1]->integer;
  LLVMValueRef members = int_like(em, word, ((int64_t)1 << width) - 1);
  if (width < WARP_THREADS)
    members = apply(em, LLVMShl, members,
                    apply_int(em, LLVMAnd, thread_number(em), WARP_THREADS - width));
  const char *text = arena_format(em->arena, "shfl.sync.bfly.b32 $0, $1, %d, 31, $2;", (int)e->id);
  return emit_ptx(em, (ptx){text, "=r,r,r"}, TS_U32, 1, 2, (LLVMValueRef[]){word, members});
}

static LLVMValueRef shuffle(emitter *em, const expr *e) {
  static const ts_type unsigned_types[] = {[1] = TS_U8, [2] = TS_U16, [4] = TS_U32, [8] = TS_U64};
  ts_type bits = e->type == TS_BOOL ? TS_BOOL : unsigned_types[ts_type_size(e->type)];
  LLVMValueRef x = reinterpret(em, emit_expr(em, e->args[0]), bits);
  LLVMValueRef result =
      emit_cast(em, TS_U32, bits, shuffle_word(em, e, emit_cast(em, bits, TS_U32, x)));
  if (bits == TS_U64) {
    LLVMValueRef high =
        shuffle_word(em, e, emit_cast(em, bits, TS_U32, apply_int(em, LLVMLShr, x, 32)));
    result =
        apply(em, LLVMOr, result, apply_int(em, LLVMShl, emit_cast(em, TS_U32, bits, high), 32));
  }
  return reinterpret(em, result, e->type);
}

LLVMValueRef shared_address(emitter *em, int64_t buffer, const expr *offset) {
  return LLVMBuildPtrToInt(em->builder, emit_address(em, buffer, offset), value_type(em, TS_U32, 1),
                           "");
}

static LLVMValueRef load_matrices(emitter *em, const expr *e) {
  const expr *read = e->args[0];
  value_key key = {KEY_MATRICES, read->id, e->lanes, (int64_t)e->hash,
                   em->buffer_versions[read->id]};
  LLVMValueRef *slot = value_slot(em, key);
  if (*slot)
    return *slot;
  bool four = e->lanes == MOST_WORDS;
  const char *text =
      arena_format(em->arena, "ldmatrix.sync.aligned.m8n8.x%d%s.shared.b16 %s;", e->lanes,
                   e->id ? ".trans" : "", four ? "{$0, $1, $2, $3}, [$4]" : "{$0, $1}, [$2]");
  LLVMValueRef address = shared_address(em, read->id, read->args[0]);
  return *slot = emit_ptx(em, (ptx){text, four ? "=r,=r,=r,=r,r" : "=r,=r,r", true}, TS_U32,
                          e->lanes, 1, &address);
}

static LLVMValueRef multiply_matrices(emitter *em, const expr *e) {
  static const char *const forms[] = {
      [MMA_F16] = "k16.row.col.f32.f16.f16.f32",   [MMA_BF16] = "k16.row.col.f32.bf16.bf16.f32",
      [MMA_TF32] = "k8.row.col.f32.tf32.tf32.f32", [MMA_U8_S8] = "k32.row.col.s32.u8.s8.s32",
      [MMA_S8_U8] = "k32.row.col.s32.s8.u8.s32",   [MMA_S8] = "k32.row.col.s32.s8.s8.s32"};
  LLVMValueRef *arguments = NEW_ARRAY(em->arena, LLVMValueRef, e->count);
  for (int i = 0; i < e->count; i++)
    arguments[i] = emit_expr(em, e->args[i]);
  ptx code = {arena_format(em->arena,
                           "mma.sync.aligned.m16n8%s {$0, $1, $2, $3}, {$4, $5, $6, $7}, {$8, $9}, "
                           "{$10, $11, $12, $13};",
                           forms[e->id]),
              e->type == TS_F32 ? "=f,=f,=f,=f,r,r,r,r,r,r,f,f,f,f"
                                : "=r,=r,=r,=r,r,r,r,r,r,r,r,r,r,r"};
  return emit_ptx(em, code, e->type, e->lanes, e->count, arguments);
}

LLVMValueRef cuda_emit_operation(emitter *em, const expr *e) {
  switch (e->op) {
  case OP_THREAD: return emit_cast(em, TS_U32, TS_I64, thread_number(em));
  case OP_SHUFFLE: return shuffle(em, e);
  case OP_MATRICES: return load_matrices(em, e);
  case OP_WGMMA: return multiply_in_warpgroup(em, e);
  case OP_ENGINE: return drive_engine(em, e);
  default: return multiply_matrices(em, e);
  }
}

static bool is_aligned(emitter *em, const expr *offset, int lanes) {
  return offset->lanes == 1 && offset_alignment(em->arena, offset, lanes) == lanes;
}

/* Where a condition fails, the copy reads nothing and fills in zeros. */
bool cuda_start_copy(emitter *em, const statement *write) {
  const expr *read = write->value, *wanted = NULL;
  for (; selects_or_zero(read) && read->args[0]->lanes == 1; read = read->args[1])
    wanted = expr_both(em->arena, wanted, read->args[0]);
  int bytes = read->lanes * (int)ts_type_size(read->type);
  if (read->op != OP_READ || em->kernel->buffers[read->id].storage > STORAGE_SHARED ||
      write->mask || read->type == TS_BOOL ||
      (read_mask(read) && (read_mask(read)->lanes > 1 || !wanted)) || bytes < 4 ||
      bytes > GPU_ALIGNMENT || !is_aligned(em, read->args[0], read->lanes) ||
      !is_aligned(em, write->offset, read->lanes))
    return false;
  LLVMValueRef arguments[3] = {shared_address(em, write->id, write->offset)};
  arguments[1] = emit_address(em, read->id, read->args[0]);
  arguments[2] = int_like(em, arguments[0], bytes);
  if (wanted) {
    LLVMValueRef reads = emit_expr(em, wanted);
    arguments[1] =
        choose(em, reads, arguments[1], emit_address(em, read->id, expr_index(em->arena, 0)));
    arguments[2] = choose(em, reads, arguments[2], int_like(em, arguments[0], 0));
  }
  const char *text =
      arena_format(em->arena, "cp.async.%s.shared.global [$0], [$1], %d%s;",
                   bytes == GPU_ALIGNMENT ? "cg" : "ca", bytes, wanted ? ", $2" : "");
  emit_ptx(em, (ptx){text, wanted ? "r,l,r" : "r,l", true}, TS_U32, 0, wanted ? 3 : 2, arguments);
  return true;
}

LLVMValueRef cuda_add_dot(emitter *em, opcode op, LLVMValueRef sum, LLVMValueRef x,
                          LLVMValueRef y) {
  if (op == OP_BF16_DOT || lanes_of(sum) > 1)
    return NULL;
  const char *text =
      op == OP_QUAD_DOT ? "dp4a.u32.s32 $0, $1, $2, $3;" : "dp4a.s32.s32 $0, $1, $2, $3;";
  return emit_ptx(em, (ptx){text, "=r,r,r,r"}, TS_I32, 1, 3, (LLVMValueRef[]){x, y, sum});
}
