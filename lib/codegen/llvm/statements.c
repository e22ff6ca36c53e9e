/* Emits a kernel's phases as functions, and their statements as control flow. */
#include "codegen/llvm/emitter.h"

static void emit_statement(emitter *em, const statement *s);

/* Blocks stand in the order of the statements. */
static LLVMBasicBlockRef block_after(emitter *em, LLVMBasicBlockRef previous) {
  LLVMBasicBlockRef block = LLVMAppendBasicBlockInContext(em->context, em->function, "");
  LLVMMoveBasicBlockAfter(block, previous);
  return block;
}

typedef struct branch {
  place outside;
  LLVMBasicBlockRef join;
} branch;

/* What is emitted from here to end_branch runs if the condition holds. */
static branch begin_branch(emitter *em, LLVMValueRef condition) {
  LLVMBasicBlockRef then = block_after(em, em->at.block);
  branch b = {em->at, block_after(em, then)};
  LLVMBuildCondBr(em->builder, condition, then, b.join);
  open_scope(em, then);
  return b;
}

static void end_branch(emitter *em, branch b) {
  LLVMBuildBr(em->builder, b.join);
  close_scope(em, b.outside, b.join);
}

static void emit_if(emitter *em, const statement *s) {
  branch b = begin_branch(em, emit_expr(em, s->value));
  emit_statement(em, s->children[0]);
  if (!statement_is_nothing(s->children[1])) {
    LLVMBasicBlockRef otherwise = b.join;
    b.join = block_after(em, otherwise);
    LLVMBuildBr(em->builder, b.join);
    close_scope(em, b.outside, otherwise);
    open_scope(em, otherwise);
    emit_statement(em, s->children[1]);
  }
  end_branch(em, b);
}

static void note_change(const statement *s, void *data) {
  emitter *em = data;
  if (s->kind == STATEMENT_WRITE)
    em->buffer_versions[s->id]++;
  if (s->kind == STATEMENT_SET)
    em->register_versions[s->id]++;
}

/* Gives whether to go round again. If only pointers depend on the variable, the counter is free to
 * run down to zero, which saves a comparison. */
static LLVMValueRef count_iteration(emitter *em, const open_loop *loop, LLVMValueRef end) {
  bool down = !LLVMGetFirstUse(loop->counter) && LLVMIsNull(loop->first);
  LLVMValueRef values[] = {down ? end : loop->first,
                           apply_int(em, LLVMAdd, loop->counter, down ? -1 : 1)};
  LLVMAddIncoming(loop->counter, values, (LLVMBasicBlockRef[]){loop->before.block, em->at.block},
                  2);
  return LLVMBuildICmp(em->builder, LLVMIntNE, values[1], down ? loop->first : end, "");
}

/* Runs the body for the variable from `first` to `end` - 1, where first < end. */
static void emit_iterations(emitter *em, int variable, LLVMValueRef first, LLVMValueRef end,
                            const statement *body) {
  open_loop loop = {.variable = variable, .first = first, .before = em->at};
  LLVMBasicBlockRef header = block_after(em, em->at.block);
  LLVMBuildBr(em->builder, header);
  open_scope(em, header);
  em->at.loop = &loop;
  loop.header = em->at;
  loop.counter = LLVMBuildPhi(em->builder, LLVMTypeOf(first), "");

  /* What was read before the loop is stale in its second iteration. */
  statement_visit(body, note_change, em);
  find_indexed_factors(em, &loop, body);
  emit_statement(em, body);

  step_pointers(em, &loop);
  LLVMBasicBlockRef after = block_after(em, em->at.block);
  LLVMBuildCondBr(em->builder, count_iteration(em, &loop, end), header, after);
  close_scope(em, loop.before, after);
}

static void emit_loop(emitter *em, const statement *s) {
  LLVMValueRef zero = index_constant(em, 0), extent = emit_expr(em, s->value);
  if (s->value->op == OP_CONSTANT) {
    if (s->value->integer > 0)
      emit_iterations(em, s->id, zero, extent, s->children[0]);
    return;
  }
  branch b = begin_branch(em, compare_int(em, LLVMIntSGT, extent, 0));
  emit_iterations(em, s->id, zero, extent, s->children[0]);
  end_branch(em, b);
}

static void emit_masked_write(emitter *em, const statement *s) {
  if (em->kernel->buffers[s->id].pipelined && em->machine->backend->gpu->start_copy(em, s))
    return;
  if (!s->mask || s->mask->lanes > 1) {
    emit_write(em, s, s->mask);
    return;
  }
  branch b = begin_branch(em, emit_expr(em, s->mask));
  emit_write(em, s, NULL);
  end_branch(em, b);
}

/* Emits the write that comes first, with any that it is merged with, and gives their number. */
static int emit_writes(emitter *em, const statement *const *list, int available) {
  int scatters = scatter_by_lanes(em, list, available);
  if (scatters)
    return scatters;
  emit_masked_write(em, list[0]);
  return 1;
}

static void emit_set(emitter *em, const statement *s) {
  LLVMValueRef value = emit_expr(em, s->value);
  LLVMBuildStore(em->builder, value, register_slot(em, s->id, LLVMTypeOf(value)));
  em->register_versions[s->id]++;
}

/* Other threads, and copies that were under way, may have changed the block's memory. */
static void emit_signal(emitter *em, const statement *s) {
  em->machine->backend->gpu->emit_signal(em, s);
  for (int i = 0; i < em->kernel->buffer_count; i++)
    em->buffer_versions[i] += em->kernel->buffers[i].storage == STORAGE_SCRATCH;
}

static void emit_block(emitter *em, const statement *s) {
  for (int i = 0, prepared = 0; i < s->count;) {
    if (i >= prepared)
      prepared = i + emit_functions_abreast(em, s->children + i, s->count - i);
    if (s->children[i]->kind == STATEMENT_WRITE)
      i += emit_writes(em, s->children + i, s->count - i);
    else
      emit_statement(em, s->children[i++]);
  }
}

static void emit_statement(emitter *em, const statement *s) {
  switch (s->kind) {
  case STATEMENT_LOOP: emit_loop(em, s); break;
  case STATEMENT_IF: emit_if(em, s); break;
  case STATEMENT_WRITE: emit_writes(em, &s, 1); break;
  case STATEMENT_SET: emit_set(em, s); break;
  case STATEMENT_PREFETCH: emit_prefetch(em, s); break;
  case STATEMENT_EFFECT: emit_expr(em, s->value); break;
  case STATEMENT_READY:
  case STATEMENT_BARRIER:
  case STATEMENT_COMMIT:
  case STATEMENT_WAIT: emit_signal(em, s); break;
  case STATEMENT_BLOCK:
  case STATEMENT_ALLOCATE: emit_block(em, s);
  }
}

LLVMValueRef declare_phase(emitter *em, const char *name) {
  LLVMTypeRef pointer = pointer_type(em), index = value_type(em, TS_I64, 1);
  LLVMTypeRef parameters[] = {pointer, pointer, pointer, index, index};
  LLVMTypeRef type =
      LLVMFunctionType(LLVMVoidTypeInContext(em->context), parameters, COUNT_OF(parameters), false);
  LLVMValueRef function = LLVMAddFunction(em->module, name, type);
  /* So that it gets no unwind table. */
  LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, enum_attribute(em, "nounwind", 0));
  for (const char *const *pair = em->machine->backend->attributes; *pair; pair += 2)
    LLVMAddTargetDependentFunctionAttr(function, pair[0], pair[1]);
  return function;
}

static void emit_block_task(emitter *em, const phase *p) {
  LLVMValueRef number = em->machine->backend->gpu->block_number(em);
  open_loop task = {p->variable, number, number, em->at};
  em->at.loop = &task;
  task.header = em->at;
  emit_statement(em, p->body);
  em->at.loop = NULL;
}

LLVMValueRef emit_phase(emitter *em, int index, const char *name) {
  enum { BEGIN_ARGUMENT = 3, END_ARGUMENT = 4 };
  const phase *p = &em->kernel->phases[index];
  const gpu_backend *gpu = em->machine->backend->gpu;
  em->function = gpu ? gpu->declare_phase(em, p, name) : declare_phase(em, name);
  uint64_t scales = (uint64_t)em->machine->least_scale << 32 | (uint64_t)em->machine->most_scale;
  if (scales)
    LLVMAddAttributeAtIndex(em->function, LLVMAttributeFunctionIndex,
                            enum_attribute(em, "vscale_range", scales));
  em->register_slots = NEW_ARRAY(em->arena, LLVMValueRef, em->kernel->register_count);
  forget_values(em);
  em->at = (place){0};
  open_scope(em, LLVMAppendBasicBlockInContext(em->context, em->function, ""));
  em->entry = em->at;
  em->bindings = NEW_ARRAY(em->arena, LLVMValueRef, em->kernel->binding_count);
  for (int i = 0; i < em->kernel->binding_count; i++)
    em->bindings[i] = emit_expr(em, em->kernel->bindings[i].value);
  if (gpu)
    emit_block_task(em, p);
  else
    emit_iterations(em, p->variable, LLVMGetParam(em->function, BEGIN_ARGUMENT),
                    LLVMGetParam(em->function, END_ARGUMENT), p->body);
  LLVMBuildRetVoid(em->builder);
  return em->function;
}
