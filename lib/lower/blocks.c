/* Fits nests into a block of threads: who runs what, and where they must wait for each other. */
#include "base/integer.h"
#include "lower/nests.h"

/* Threads that fold together are a power of two. */
static int64_t width_at(const nest *n, int depth) {
  int64_t width = loop_at(n, depth)->mark == MARK_THREADS ? n->extents[depth] : 1;
  while (loop_at(n, depth)->reduces && width & (width - 1))
    width += width & -width;
  return min64(width, MAX_BLOCK_THREADS + 1);
}

static int threads_from(const nest *n, int depth) {
  int64_t threads = 1;
  for (; depth < n->stage->depth; depth++)
    threads = min64(threads * width_at(n, depth), MAX_BLOCK_THREADS + 1);
  return (int)threads;
}

void check_marks_fit(arena *a, const nests *all, const nest *n) {
  int name = stage_name(n->stage);
  for (int depth = 0; depth < n->stage->depth; depth++) {
    const loop *l = loop_at(n, depth);
    if (l->mark >= MARK_THREADS && !all->on_gpu)
      arena_fail(a, TS_ERROR_INVALID, "t%d uses bind, mma, wgmma or pipeline, which are for a GPU",
                 name);
    if (l->reduces && width_at(n, depth) > WARP_THREADS)
      arena_fail(a, TS_ERROR_INVALID, "t%d folds across over %d threads", name, WARP_THREADS);
    if (l->mark == MARK_PIPELINE && depth >= stage_thread_depth(all->schedule, n->stage))
      arena_fail(a, TS_ERROR_INVALID,
                 "the pipeline of t%d must be outside its bound loops, and feed them", name);
  }
  if (threads_from(n, 0) > MAX_BLOCK_THREADS)
    arena_fail(a, TS_ERROR_LIMIT, "t%d would have over %d threads in a block", name,
               MAX_BLOCK_THREADS);
}

int block_threads(const nests *all, const nest *n) {
  int threads = all->on_gpu ? threads_from(n, 0) : 0;
  for (const nest *guest = all->nests; all->on_gpu && guest < n; guest++)
    if (guest->stage->place.stage == stage_name(n->stage))
      threads = (int)max64(threads, block_threads(all, guest));
  return threads;
}

struct bound bound_of(const nest *n, int depth) {
  return (struct bound){threads_from(n, depth + 1), (int)width_at(n, depth),
                        loop_at(n, depth)->reduces, threads_from(n, depth) == threads_from(n, 0)};
}

const statement *enter_threads(arena *a, const nests *all, const nest *n, int depth,
                               const statement *body) {
  if (!all->on_gpu || depth != stage_thread_depth(all->schedule, n->stage) ||
      stage_is_private(all->schedule, n->stage))
    return body;
  return statement_guarded(a, expr_by(a, OP_LT, expr_axis(a, THREAD_VARIABLE), threads_from(n, 0)),
                           body);
}

/* The second barrier keeps whatever next has that memory from overwriting it too soon. */
const statement *guest_life(arena *a, const nests *all, const nest *guest, const statement *making,
                            const statement *using) {
  const stage *definition = &guest->stage->definition;
  for (int i = 0; all->on_gpu && i < definition->width; i++) {
    int id = all->buffer[definition->results[i]];
    if (all->kernel->buffers[id].storage != STORAGE_SCRATCH)
      continue;
    making = STATEMENTS(a, making, statement_signal(a, STATEMENT_READY, id));
    using = STATEMENTS(a, using, statement_signal(a, STATEMENT_BARRIER, id));
  }
  const statement *life = STATEMENTS(a, making, using);
  for (int i = 0; i < definition->width; i++)
    life = statement_allocate(a, all->buffer[definition->results[i]], life);
  return life;
}
