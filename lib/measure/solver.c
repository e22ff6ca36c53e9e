/* Hands problems of covering to the solver program, and checks and keeps its answers. */
#include "measure/solver.h"

#include "measure/places.h"
#include "measure/process.h"

#include <string.h>

/* The solver bounds its own work. This is for a hang. */
enum { TIMEOUT_SECONDS = 10, REMEMBERED = 16 };

typedef struct solution {
  writer problem;
  const bool *chosen;
} solution;

struct solver {
  arena *arena;
  process *process;
  solution recent[REMEMBERED];
  int solved;
};

bool solver_exists(void) { return HAVE_SOLVER; }

solver *solver_create(arena *a, const helper_options *options) {
  solver *s = NEW(a, solver);
  *s = (solver){a, process_create(a, options, SOLVER_NAME)};
  return s;
}

typedef struct answer {
  int count;
  bool *chosen;
} answer;

static void parse_choice(reader *r, message kind, void *data) {
  answer *got = data;
  if (kind != MESSAGE_CHOICE)
    frame_refuse(r, kind);
  for (int i = 0; i < got->count; i++)
    got->chosen[i] = read_u32(r);
}

static const bool *ask(solver *s, const cover_problem *p, const writer *request) {
  arena *a = s->arena;
  answer got = {p->item_count, NEW_ARRAY(a, bool, p->item_count)};
  bool *start = NEW_ARRAY(a, bool, p->item_count);
  for (int i = 0; i < p->item_count; i++)
    start[i] = p->items[i].in_start;
  process_begin(a, s->process, TIMEOUT_SECONDS);
  process_send(s->process, MESSAGE_COVER, request->data, request->size);
  process_receive(a, s->process, parse_choice, &got);
  bool answered = process_end(a, s->process).outcome == TS_MEASURED;
  if (process_should_repeat(s->process))
    return ask(s, p, request);
  return answered && cover_cost(a, p, got.chosen) < cover_cost(a, p, start) ? got.chosen : start;
}

const bool *solver_cover(solver *s, const cover_problem *p) {
  writer w = {.arena = s->arena};
  cover_write(&w, p);
  for (const solution *old = s->recent; old < s->recent + REMEMBERED; old++)
    if (old->problem.size == w.size && !memcmp(old->problem.data, w.data, w.size))
      return old->chosen;
  solution found = {w, ask(s, p, &w)};
  s->recent[s->solved++ % REMEMBERED] = found;
  return found.chosen;
}
