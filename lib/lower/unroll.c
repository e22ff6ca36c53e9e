/* Replaces unrolled loops by copies of their bodies. */
#include "base/integer.h"
#include "ir/facts.h"
#include "lower/passes.h"

/* Of expression nodes in a phase: it bounds the compiler's time and memory. */
enum { MAX_UNROLLED_SIZE = 1 << 19 };

static int64_t unrolled_size(arena *a, const statement *s, const scope *at) {
  int64_t size = (s->value ? s->value->size : 0) + (s->offset ? s->offset->size : 0);
  for (int i = 0; i < s->count; i++) {
    scope inside = scope_inside(a, at, s, i);
    size += unrolled_size(a, s->children[i], &inside);
  }
  if (s->kind == STATEMENT_LOOP && s->loop == LOOP_UNROLLED)
    size *= max64(0, min64(index_bounds(a, at->known, s->value).high, MAX_UNROLL));
  if (size > MAX_UNROLLED_SIZE)
    arena_fail(a, TS_ERROR_LIMIT, "the unrolled code would have over %d operations",
               MAX_UNROLLED_SIZE);
  return size;
}

static const statement *unroll(arena *a, const statement *s, const scope *at) {
  if (s->kind != STATEMENT_LOOP || s->loop != LOOP_UNROLLED)
    return map_in_scope(a, s, at, unroll);
  const statement *copies[MAX_UNROLL];
  int count = (int)min64(index_bounds(a, at->known, s->value).high, MAX_UNROLL);
  for (int i = 0; i < count; i++)
    copies[i] = unroll(a, simplify_statement(a, loop_iteration(a, s, i), at), at);
  return statement_block(a, count, copies);
}

const statement *unroll_loops(arena *a, const statement *s, const scope *at) {
  unrolled_size(a, s, at);
  return unroll(a, s, at);
}
