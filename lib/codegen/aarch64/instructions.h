/* The instructions of AArch64 that LLVM would not find by itself. backend.h says what each does. */
#pragma once

#include "codegen/llvm/emitter.h"

LLVMValueRef aarch64_add_dot(emitter *em, opcode op, LLVMValueRef sum, LLVMValueRef x,
                             LLVMValueRef y);
LLVMValueRef aarch64_add_indexed(emitter *em, LLVMValueRef sum, LLVMValueRef x, LLVMValueRef group,
                                 int lane);
void aarch64_make_room_for_groups(emitter *em, int groups);
