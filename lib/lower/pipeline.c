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

typedef struct pipeline {
  arena *arena;
  const statement *loop;
  int stages;
  const statement *making, *using; /* of one iteration */
  const statement *after_making;   /* also where there is no such iteration */
  int *buffers, count;
} pipeline;

static const expr *slot_of(const pipeline *p) {
  return expr_by(p->arena, OP_FLOOR_MOD, expr_axis(p->arena, p->loop->id), p->stages);
}

static void give_slots(pipeline *p, const nests *all, int guest_count, const nest *const *guests) {
  arena *a = p->arena;
  for (int g = 0; g < guest_count; g++)
    for (int i = 0; i < guests[g]->stage->definition.width; i++) {
      int id = all->buffer[guests[g]->stage->definition.results[i]];
      buffer *b = &all->kernel->buffers[id];
      int64_t elements = round_up(b->elements, BUFFER_ALIGNMENT);
      shift by = {id, expr_by(a, OP_MUL, slot_of(p), elements)};
      p->making = shift_accesses(a, p->making, &by);
      p->using = shift_accesses(a, p->using, &by);
      b->elements = elements * p->stages;
      b->pipelined = true;
      PUSH(a, p->buffers, p->count, id);
    }
}

/* Makes the guests of the iteration so far ahead, if there is one. */
static const statement *make_ahead(const pipeline *p, int distance) {
  arena *a = p->arena;
  const expr *later = expr_by(a, OP_ADD, expr_axis(a, p->loop->id), distance);
  return STATEMENTS(a,
                    statement_guarded(a, expr_binary(a, OP_LT, later, p->loop->value),
                                      statement_replace_variable(a, p->making, p->loop->id, later)),
                    p->after_making);
}

/* One barrier in an iteration shows all threads this one's slot, and frees the last one's. */
static const statement *run(const pipeline *p, const statement *before_barrier) {
  arena *a = p->arena;
  const statement *barrier = statement_signal(a, STATEMENT_BARRIER, p->count ? p->buffers[0] : -1);
  return STATEMENTS(
      a,
      statement_loop(a, LOOP_SERIAL, p->loop->id, expr_index(a, p->stages - 1), make_ahead(p, 0)),
      statement_loop(
          a, LOOP_SERIAL, p->loop->id, p->loop->value,
          STATEMENTS(a, before_barrier, barrier, make_ahead(p, p->stages - 1), p->using)),
      barrier);
}

static const statement *with_buffers(const pipeline *p, const statement *life) {
  for (int i = p->count - 1; i >= 0; i--)
    life = statement_allocate(p->arena, p->buffers[i], life);
  return life;
}

const statement *pipelined(arena *a, const nests *all, const statement *loop, int stages,
                           int guest_count, const nest *const *guests, const statement *making) {
  pipeline p = {
      a, loop, stages, making, loop->children[0], statement_signal(a, STATEMENT_COMMIT, 0)};
  give_slots(&p, all, guest_count, guests);
  return with_buffers(&p, run(&p, statement_signal(a, STATEMENT_WAIT, stages - 2)));
}

static const statement *for_each_slot(const pipeline *p, const statement *s) {
  return statement_loop(p->arena, LOOP_UNROLLED, p->loop->id, expr_index(p->arena, p->stages), s);
}

/* The first thread asks for every box. Each slot has an mbarrier that counts their arrival. */
const statement *pipelined_by_engine(arena *a, const nests *all, const nest *host,
                                     const statement *loop, int stages, int guest_count,
                                     const nest *const *guests) {
  int counters = all->kernel->buffer_count;
  PUSH(a, all->kernel->buffers, all->kernel->buffer_count,
       (buffer){TS_U64, STORAGE_SCRATCH, .elements = stages, .pipelined = true});
  pipeline p = {a, loop, stages, statement_nothing(), .after_making = statement_nothing()};
  const expr *arrivals = expr_read(a, TS_U64, 1, counters, slot_of(&p), NULL);
  const expr *is_first = expr_by(a, OP_LT, expr_axis(a, THREAD_VARIABLE), 1);
  const expr *parity =
      expr_by(a, OP_FLOOR_MOD, expr_by(a, OP_FLOOR_DIV, expr_axis(a, loop->id), stages), 2);
  for (int g = 0; g < guest_count; g++)
    p.making = STATEMENTS(a, p.making, fetch_box(a, all, host, guests[g], arrivals));
  p.making = statement_guarded(a, is_first, p.making);
  p.using = STATEMENTS(a, engine_step(a, ENGINE_AWAIT, arrivals, parity), loop->children[0]);
  give_slots(&p, all, guest_count, guests);
  PUSH(a, p.buffers, p.count, counters);
  return with_buffers(
      &p,
      STATEMENTS(a,
                 statement_guarded(a, is_first,
                                   for_each_slot(&p, engine_step(a, ENGINE_OPEN, arrivals,
                                                                 expr_index(a, guest_count)))),
                 engine_step(a, ENGINE_FENCE,
                             expr_read(a, TS_U64, 1, counters, expr_index(a, 0), NULL), NULL),
                 statement_signal(a, STATEMENT_BARRIER, counters), run(&p, statement_nothing()),
                 statement_guarded(a, is_first,
                                   for_each_slot(&p, engine_step(a, ENGINE_CLOSE, arrivals, NULL))),
                 statement_signal(a, STATEMENT_BARRIER, counters)));
}
