/* The instructions that LLVM would not find by itself. backend.h says what each call does. */
#pragma once

#include "codegen/llvm/emitter.h"

LLVMValueRef cuda_emit_operation(emitter *em, const expr *e);
void cuda_emit_signal(emitter *em, const statement *s);
bool cuda_start_copy(emitter *em, const statement *write);
LLVMValueRef cuda_add_dot(emitter *em, opcode op, LLVMValueRef sum, LLVMValueRef x, LLVMValueRef y);

typedef struct ptx {
  const char *text, *constraints;
  bool orders_memory;
} ptx;

/* Gives so many results of the type, as a scalar or a vector. */
LLVMValueRef emit_ptx(emitter *em, ptx code, ts_type type, int results, int count,
                      LLVMValueRef *arguments);
LLVMValueRef shared_address(emitter *em, int64_t buffer, const expr *offset);

/* ---- hopper.c ---- */

LLVMValueRef multiply_in_warpgroup(emitter *em, const expr *e);
LLVMValueRef drive_engine(emitter *em, const expr *e);
