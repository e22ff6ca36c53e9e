/* Random sequences of primitives, with no regard for speed. */
#include "lower/random_schedule.h"

#include "lower/lower.h"
#include "schedule/trace.h"

#include <string.h>

typedef struct move {
  const program *program;
  const target *target;
  const char *trace;
  random_state *random;
  schedule *schedule;
  scheduled_stage *stage;
  void (*apply)(const struct move *m);
} move;

static int below(const move *m, int64_t limit) { return (int)random_below(m->random, limit); }
static int name(const move *m) { return stage_name(m->stage); }

static int any_loop(const move *m, const scheduled_stage *st) {
  return st->depth ? st->nest[below(m, st->depth)] : 0;
}

static int64_t any_factor(const move *m) {
  static const int64_t factors[] = {1, 2, 2, 3, 4, 4, 5, 6, 7, 8, 13, 16, 16, 24, 32, 64};
  return factors[below(m, COUNT_OF(factors))];
}

static int any_operand(const move *m) {
  int t = below(m, m->schedule->tensor_count);
  for (int tries = 0; tries < 32 && !stage_reads(&m->stage->definition, t); tries++)
    t = below(m, m->schedule->tensor_count);
  return t;
}

static const scheduled_stage *any_stage(const move *m) {
  return m->schedule->stages[below(m, m->schedule->stage_count)];
}

static void do_inline(const move *m) { schedule_inline(m->schedule, name(m)); }
static void do_cache_read(const move *m) {
  schedule_cache_read(m->schedule, name(m), any_operand(m));
}
static void do_cache_write(const move *m) { schedule_cache_write(m->schedule, name(m)); }

static void do_rfactor(const move *m) {
  int axis = any_loop(m, m->stage);
  int64_t factor = any_factor(m);
  schedule_rfactor(m->schedule, name(m), axis, factor, (kept_part)below(m, 2));
}

static void do_share_loop(const move *m) {
  int folds[] = {name(m), stage_name(any_stage(m))};
  int64_t size = any_factor(m);
  schedule_share_loop(m->schedule, size, 1 + (folds[0] != folds[1] && below(m, 2)), folds);
}

static void do_split(const move *m) {
  int id = any_loop(m, m->stage);
  int64_t factor = any_factor(m);
  /* Code for any length of vectors cannot share a scalable loop between threads. */
  bool scalable = m->stage->depth && m->stage->loops[id].reduces && below(m, 4) == 0;
  (scalable ? schedule_split_scalable : schedule_split)(m->schedule, name(m), id, factor);
}

static void do_fuse(const move *m) {
  int at = m->stage->depth > 1 ? below(m, m->stage->depth - 1) : 0;
  schedule_fuse(m->schedule, name(m), m->stage->nest[at], m->stage->nest[at + 1]);
}

static void do_reorder(const move *m) {
  int loops[MAX_LOOPS] = {0};
  for (int i = 0; i < m->stage->depth; i++) {
    int other = below(m, i + 1);
    loops[i] = loops[other];
    loops[other] = m->stage->nest[i];
  }
  schedule_reorder(m->schedule, name(m), m->stage->depth, loops);
}

static void do_compute_at(const move *m) {
  const scheduled_stage *host = any_stage(m);
  for (int tries = 0; tries < 3 && !stage_feeds(m->stage, host); tries++)
    host = any_stage(m);
  schedule_compute_at(m->schedule, name(m), stage_name(host), any_loop(m, host));
}

static void do_parallel(const move *m) {
  schedule_parallel(m->schedule, name(m), m->stage->nest[0]);
}

static void do_vectorize(const move *m) {
  int depth = m->stage->depth;
  schedule_vectorize(m->schedule, name(m), m->stage->nest[depth ? depth - 1 : 0]);
}

static void do_unroll(const move *m) {
  int id = any_loop(m, m->stage);
  const loop *l = m->stage->loops;
  if (m->stage->depth && l[id].origin == FROM_SPLIT_INNER && l[id].factor <= 8)
    schedule_unroll(m->schedule, name(m), id);
}

static void do_layout(const move *m) {
  int t = any_operand(m), count = 0;
  digit digits[2 * MAX_RANK] = {0};
  for (int d = 0; d < m->schedule->tensors[t].definition.shape.rank; d++) {
    digit parts[] = {{d, 1}, {d, any_factor(m)}};
    for (int i = 0, wanted = 1 + below(m, 2); i < wanted; i++, count++) {
      int other = below(m, count + 1);
      digits[count] = digits[other];
      digits[other] = parts[i];
    }
  }
  schedule_layout(m->schedule, t, count, digits);
}

static void do_space_rows(const move *m) {
  schedule_space_rows(m->schedule, name(m), any_factor(m));
}

static void do_prefetch(const move *m) {
  int t = any_operand(m);
  const scheduled_stage *host = below(m, 2) ? m->stage : any_stage(m);
  schedule_prefetch(m->schedule, name(m), t, stage_name(host), any_loop(m, host));
}

static void do_as_matmul(const move *m) {
  const stage *sum = &m->stage->definition;
  matmul_form form = {below(m, 2), .term_count = sum->reduction.rank};
  form.rows = 1 + below(m, 8);
  form.columns = 1 + below(m, 8);
  form.terms = 1 + below(m, 8);
  form.turned = below(m, 4);
  for (int i = 0; i < form.term_count; i++) {
    int other = below(m, i + 1);
    form.term_order[i] = form.term_order[other];
    form.term_order[other] = sum->space.rank + i;
  }
  schedule_as_matmul(m->schedule, name(m), &form);
}

static void do_bind(const move *m) {
  int depth = m->stage->depth;
  schedule_bind(m->schedule, name(m),
                depth && below(m, 3) == 0 ? m->stage->nest[depth - 1] : any_loop(m, m->stage));
}

static void do_pipeline(const move *m) {
  place where = m->stage->place;
  if (where.stage != AT_ROOT)
    schedule_pipeline(m->schedule, where.stage, where.loop, 2 + below(m, 3));
}

/* Whether threads fit a block is known only once the loops have their extents. */
static void try_move(arena *a, void *data) {
  move *m = data;
  m->schedule = trace_replay(a, m->program, m->trace, NULL);
  m->stage = m->schedule->stages[below(m, m->schedule->stage_count)];
  m->apply(m);
  const char *trace = schedule_trace(m->schedule);
  if (strstr(trace, "\nbind ") || strstr(trace, "\npipeline "))
    lower_outline(a, m->program, trace, m->target);
  m->trace = trace;
}

/* Stages are reshaped first, then loops, and then things are placed and marked, since that is the
 * order in which most primitives are allowed. Each is tried up to `most` times for each stage. */
static const struct {
  void (*apply)(const move *m);
  int most;
  bool needs_gpu;
} moves[] = {
    {do_inline, 1},     {do_as_matmul, 1, true}, {do_cache_read, 1},     {do_cache_write, 1},
    {do_share_loop, 1}, {do_rfactor, 2},         {do_split, 4},          {do_reorder, 2},
    {do_fuse, 2},       {do_split, 2},           {do_reorder, 1},        {do_compute_at, 5},
    {do_parallel, 3},   {do_bind, 5, true},      {do_pipeline, 2, true}, {do_vectorize, 6},
    {do_unroll, 6},     {do_layout, 1},          {do_space_rows, 1},     {do_prefetch, 1},
    {do_reorder, 1},    {do_inline, 1},          {do_cache_read, 1},
};

const char *random_trace(arena *a, const program *p, const target *t, random_state *r) {
  move m = {p, t, schedule_trace(schedule_create(a, p, NULL)), r};
  for (int i = 0; i < COUNT_OF(moves) && p->stage_count; i++) {
    if (moves[i].needs_gpu && !target_is_gpu(t))
      continue;
    m.apply = moves[i].apply;
    for (int left = below(&m, moves[i].most * p->stage_count + 1); left > 0; left--) {
      ts_error error = {0};
      if (arena_try(a, try_move, &m, &error) != TS_OK && error.status != TS_ERROR_INVALID &&
          !(target_is_gpu(t) && error.status == TS_ERROR_LIMIT))
        arena_raise(a, &error);
    }
  }
  return m.trace;
}

typedef struct candidate {
  const ts_space *space;
  const uint32_t *point;
} candidate;

static void trace_candidate(arena *a, void *data) {
  const candidate *c = data;
  space_trace(a, c->space, c->point);
}

/* Only a GPU's rules reject points: those whose tiles do not fit. */
const uint32_t *random_point(arena *a, const ts_space *space, random_state *r) {
  uint32_t *point = NEW_ARRAY(a, uint32_t, space->decision_count);
  do
    for (int d = 0; d < space->decision_count; d++)
      point[d] = (uint32_t)random_below(r, space->decisions[d].count);
  while (target_is_gpu(&space->setting.target) &&
         arena_try(a, trace_candidate, &(candidate){space, point}, NULL) == TS_ERROR_INVALID);
  return point;
}
