/* Has a loop's guests made some iterations ahead, each iteration's in a slot of its own, so that
 * their copies arrive while earlier ones are used. */
#include "base/integer.h"
#include "lower/nests.h"
#include "runtime/image.h"

typedef struct shift {
  int buffer;
  const expr *distance;
} shift;

static const expr *shift_read(arena *a, const expr *e, void *data) {
  const shift *by = data;
  if (e->op != OP_READ || e->id != by->buffer)
    return e;
  return expr_read(a, e->type, e->lanes, by->buffer,
                   expr_binary(a, OP_ADD, e->args[0], by->distance), read_mask(e));
}

static const expr *shift_reads(arena *a, const expr *e, void *data) {
  return expr_rewrite(a, e, shift_read, data);
}

static const statement *shift_accesses(arena *a, const statement *s, void *data) {
  const shift *by = data;
  s = statement_map_exprs(a, s, shift_reads, data);
  if (s->kind == STATEMENT_WRITE && s->id == by->buffer)
    return statement_write(a, s->id, expr_binary(a, OP_ADD, s->offset, by->distance), s->value,
                           s->mask);
  return statement_map_children(a, s, shift_accesses, data);
}

/* Makes the guests of the iteration so far ahead, if there is one. Every step ends a group. */
static const statement *make_ahead(arena *a, const statement *loop, const statement *making,
                                   int distance) {
  const expr *later = expr_by(a, OP_ADD, expr_axis(a, loop->id), distance);
  const statement *steps[] = {statement_if(a, expr_binary(a, OP_LT, later, loop->value),
                                           statement_replace_variable(a, making, loop->id, later),
                                           statement_nothing()),
                              statement_signal(a, STATEMENT_COMMIT, 0)};
  return statement_block(a, 2, steps);
}

/* One barrier in an iteration shows all threads this one's slot, and frees the last one's. */
const statement *pipelined(arena *a, const nests *all, const statement *loop, int stages,
                           int guest_count, const nest *const *guests, const statement *making) {
  const statement *using = loop->children[0];
  const expr *slot = expr_by(a, OP_FLOOR_MOD, expr_axis(a, loop->id), stages);
  int *ids = NULL, count = 0;
  for (int g = 0; g < guest_count; g++)
    for (int i = 0; i < guests[g]->stage->definition.width; i++)
      PUSH(a, ids, count, all->buffer[guests[g]->stage->definition.results[i]]);
  for (int i = 0; i < count; i++) {
    buffer *b = &all->kernel->buffers[ids[i]];
    int64_t elements = round_up(b->elements, BUFFER_ALIGNMENT);
    shift by = {ids[i], expr_by(a, OP_MUL, slot, elements)};
    making = shift_accesses(a, making, &by);
    using = shift_accesses(a, using, &by);
    b->elements = elements * stages;
    b->pipelined = true;
  }
  const statement *barrier = statement_signal(a, STATEMENT_BARRIER, ids[0]);
  const statement *steps[] = {statement_signal(a, STATEMENT_WAIT, stages - 2), barrier,
                              make_ahead(a, loop, making, stages - 1), using};
  const statement *parts[] = {statement_loop(a, LOOP_SERIAL, loop->id, expr_index(a, stages - 1),
                                             make_ahead(a, loop, making, 0)),
                              statement_loop(a, LOOP_SERIAL, loop->id, loop->value,
                                             statement_block(a, COUNT_OF(steps), steps)),
                              barrier};
  const statement *life = statement_block(a, COUNT_OF(parts), parts);
  for (int i = 0; i < count; i++)
    life = statement_allocate(a, ids[i], life);
  return life;
}
