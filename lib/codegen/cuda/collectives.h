/* The instructions that LLVM would not find by itself. backend.h says what each call does. */
#pragma once

#include "codegen/llvm/emitter.h"

LLVMValueRef cuda_emit_operation(emitter *em, const expr *e);
void cuda_emit_signal(emitter *em, const statement *s);
bool cuda_start_copy(emitter *em, const statement *write);
LLVMValueRef cuda_add_dot(emitter *em, opcode op, LLVMValueRef sum, LLVMValueRef x, LLVMValueRef y);
