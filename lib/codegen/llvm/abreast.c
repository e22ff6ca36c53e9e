/* Emits the math functions of neighbouring statements abreast, an instruction of each in turn. One
 * function is a chain so long that a CPU's queue cannot reach the next while it waits for this. */
#include "codegen/llvm/emitter.h"

enum { MOST_ABREAST = 4 };

/* An innermost function of a vector, or null. */
static const expr *first_function(const expr *e) {
  for (int i = 0; e->lanes > 1 && i < e->count; i++) {
    const expr *found = first_function(e->args[i]);
    if (found)
      return found;
  }
  return e->lanes > 1 && op_is_function(e->op) ? e : NULL;
}

/* Null unless statement `last` has one whose operand the statements before it leave alone. */
static const expr *free_function(const statement *const *list, int last) {
  const statement *s = list[last];
  bool is_simple = s->kind == STATEMENT_WRITE || s->kind == STATEMENT_SET;
  const expr *function = is_simple ? first_function(s->value) : NULL;
  for (int i = 0; function && i < last; i++)
    if (expr_has(function, list[i]->kind == STATEMENT_SET ? OP_REGISTER : OP_READ, list[i]->id))
      return NULL;
  return function;
}

/* `ends` has the instruction before the first chain, and then the last of each. */
static void zip(emitter *em, const LLVMValueRef *ends, int count) {
  LLVMValueRef next[MOST_ABREAST];
  for (int i = 0; i < count; i++)
    next[i] = ends[i] == ends[i + 1] ? NULL : LLVMGetNextInstruction(ends[i]);
  for (bool any = true; any;) {
    any = false;
    for (int i = 0; i < count; i++) {
      LLVMValueRef moved = next[i];
      if (!moved)
        continue;
      next[i] = moved == ends[i + 1] ? NULL : LLVMGetNextInstruction(moved);
      LLVMInstructionRemoveFromParent(moved);
      LLVMInsertIntoBuilder(em->builder, moved);
      any = true;
    }
  }
}

int emit_functions_abreast(emitter *em, const statement *const *list, int count) {
  const expr *functions[MOST_ABREAST];
  int most = target_functions_abreast(em->machine->target), found = 0;
  while (found < count && found < most && (functions[found] = free_function(list, found)))
    found++;
  if (found < 2)
    return 1;
  for (int i = 0; i < found; i++)
    emit_expr(em, functions[i]->args[0]);
  LLVMValueRef ends[MOST_ABREAST + 1] = {LLVMGetLastInstruction(em->at.block)};
  for (int i = 0; i < found; i++) {
    emit_expr(em, functions[i]);
    ends[i + 1] = LLVMGetLastInstruction(em->at.block);
  }
  if (ends[0])
    zip(em, ends, found);
  return found;
}
