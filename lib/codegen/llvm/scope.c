/* Decides where a computation is emitted, and finds one that was emitted before. */
#include "codegen/llvm/emitter.h"

#include "base/random.h"

#include <string.h>

enum { BUCKETS = 4096 };

struct known_value {
  known_value *next;
  value_key key;
  const scope *scope;
  LLVMValueRef value;
};

void move_to(emitter *em, place p) {
  em->at = p;
  LLVMPositionBuilder(em->builder, p.block, LLVMGetBasicBlockTerminator(p.block));
}

void open_scope(emitter *em, LLVMBasicBlockRef block) {
  scope inner = {.depth = em->at.scope ? em->at.scope->depth + 1 : 0, .open = true};
  move_to(em, (place){block, COPY_ARRAY(em->arena, scope, &inner, 1), em->at.loop});
}

void close_scope(emitter *em, place outside, LLVMBasicBlockRef block) {
  em->at.scope->open = false;
  move_to(em, (place){block, outside.scope, outside.loop});
}

/* No operation traps, so it is safe to leave a condition too. Vectors stay, since registers for
 * them are scarce, and LLVM hoists them if some are free. */
place hoist(emitter *em, const expr *e) {
  place from = em->at, to = from;
  if (!e->reads && e->lanes == 1)
    while (to.loop && to.loop->variable > e->last_variable)
      to = to.loop->before;
  move_to(em, to);
  return from;
}

open_loop *loop_of(emitter *em, int64_t variable) {
  for (open_loop *loop = em->at.loop; loop; loop = loop->before.loop)
    if (loop->variable == variable)
      return loop;
  arena_fail(em->arena, TS_ERROR_INTERNAL, "variable %d is used outside its loop", (int)variable);
}

void forget_values(emitter *em) { em->known = NEW_ARRAY(em->arena, known_value *, BUCKETS); }

static uint64_t hash_key(const value_key *key) {
  uint64_t hash =
      mix64(mix64((uint64_t)key->id * 64 + (uint64_t)key->kind) + (uint64_t)key->version);
  for (int i = 0; i < COUNT_OF(key->operands); i++)
    hash = mix64(hash + (uintptr_t)key->operands[i]);
  return hash;
}

/* The open scopes nest, so those that are no deeper than the present one lie around it. */
LLVMValueRef *value_slot(emitter *em, value_key key) {
  known_value **link = &em->known[hash_key(&key) % BUCKETS];
  while (*link) {
    known_value *known = *link;
    if (!known->scope->open)
      *link = known->next;
    else if (known->scope->depth <= em->at.scope->depth && !memcmp(&known->key, &key, sizeof key))
      return &known->value;
    else
      link = &known->next;
  }
  *link = NEW(em->arena, known_value);
  **link = (known_value){.key = key, .scope = em->at.scope};
  return &(*link)->value;
}
