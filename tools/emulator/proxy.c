/* Finds uses of a box that may not have arrived, writes to what a wgmma may still read, and missing
 * proxy fences. */
#include "emulator/proxy.h"

#include "emulator/mbarriers.h"
#include "emulator/shadow.h"

typedef struct chunk {
  const mbarrier *arrival; /* of the last box that covered it, or null */
  uint32_t phase;
  int box_line, wgmma_line;
  uint32_t read_in[MOST_WARPGROUPS]; /* the last group of each in which a wgmma read it, from 1 */
} chunk;

/* A thread's fences, counted from the start of the block. */
typedef struct fences {
  uint32_t done, published;
} fences;

struct proxy {
  chunk *chunks;
  uint32_t *due; /* for each grain, the fence of its writer that covers it; or 0 */
  fences *fences;
  /* The last box that a whole warpgroup was found to have waited for. */
  chunk awaited[MOST_WARPGROUPS];
};

void proxy_start_block(block *b) {
  const launch *l = b->launch;
  b->proxy = NEW(b->own, proxy);
  b->proxy->chunks = NEW_ARRAY(b->own, chunk, l->block_bytes / CHUNK_BYTES + 1);
  b->proxy->due = NEW_ARRAY(b->own, uint32_t, (l->block_bytes >> b->shared_shift) + 1);
  b->proxy->fences = NEW_ARRAY(b->own, fences, l->threads);
}

void proxy_pass_barrier(block *b) {
  for (fences *f = b->proxy->fences; f < b->proxy->fences + b->launch->threads; f++)
    f->published = f->done;
}

void run_proxy_fence(warp *w, UNUSED const instruction *i, lane_set active) {
  FOR_LANES (lane, active)
    w->block->proxy->fences[w->first_thread + (int)lane].done++;
}

void proxy_require_fence(actor who, size_t offset, size_t bytes, bool works_alone) {
  const block *b = who.block;
  for (size_t at = offset >> b->shared_shift; at << b->shared_shift < offset + bytes; at++) {
    if (!b->proxy->due[at])
      continue;
    stamp write = b->shared_shadow[at].write;
    fences f = b->proxy->fences[write.thread];
    if (b->proxy->due[at] > (works_alone && write.thread == who.thread ? f.done : f.published))
      actor_fail(who,
                 "uses byte %zu of shared memory, which thread %d wrote at line %d with no "
                 "fence.proxy.async and barrier after it",
                 at << b->shared_shift, write.thread, write.line);
  }
}

static void require_arrived(actor who, const char *does, size_t offset) {
  const chunk *c = &who.block->proxy->chunks[offset / CHUNK_BYTES];
  if (c->arrival && mbarrier_known(c->arrival, who.thread) < c->phase)
    actor_fail(who,
               "%s byte %zu of shared memory before it has waited at the mbarrier for the box of "
               "line %d",
               does, offset, c->box_line);
}

/* A warp waits only for its own share of a wgmma, so even its warpgroup needs the barrier. */
static void require_unread(actor who, size_t offset) {
  const chunk *c = &who.block->proxy->chunks[offset / CHUNK_BYTES];
  for (int n = 0; n < MOST_WARPGROUPS; n++)
    if (c->read_in[n] > who.block->warpgroups[n].groups.published)
      actor_fail(
          who,
          "writes byte %zu of shared memory, which warpgroup %d may still read for the wgmma "
          "of line %d",
          offset, n, c->wgmma_line);
}

static void require_no_mbarrier(actor who, const char *does, size_t offset, size_t bytes) {
  for (const mbarrier *m = who.block->mbarriers; m; m = m->next)
    if (m->offset < offset + bytes && offset < m->offset + MBARRIER_BYTES)
      actor_fail(who, "%s the mbarrier at byte %zu of shared memory, which is still valid", does,
                 m->offset);
}

static void set_due(const block *b, size_t offset, size_t bytes, uint32_t fence) {
  for (size_t at = offset >> b->shared_shift; at << b->shared_shift < offset + bytes; at++)
    b->proxy->due[at] = fence;
}

void proxy_note_ordinary(actor who, size_t offset, size_t bytes, bool writes) {
  require_no_mbarrier(who, writes ? "writes" : "reads", offset, bytes);
  require_arrived(who, writes ? "writes" : "reads", offset);
  if (!writes)
    return;
  require_unread(who, offset);
  set_due(who.block, offset, bytes, who.block->proxy->fences[who.thread].done + 1);
}

void proxy_note_box(actor who, size_t offset, const mbarrier *m) {
  require_no_mbarrier(who, "writes", offset, CHUNK_BYTES);
  require_arrived(who, "writes", offset);
  require_unread(who, offset);
  proxy_require_fence(who, offset, CHUNK_BYTES, true);
  shadow_write_shared(who, offset, CHUNK_BYTES, BY_ENGINE);
  set_due(who.block, offset, CHUNK_BYTES, 0);
  who.block->proxy->chunks[offset / CHUNK_BYTES] = (chunk){m, m->last_box, who.line};
}

void proxy_note_wgmma(actor who, size_t offset) {
  proxy *p = who.block->proxy;
  int number = who.thread / WARPGROUP_THREADS;
  chunk *c = &p->chunks[offset / CHUNK_BYTES];
  if (c->arrival != p->awaited[number].arrival || c->phase != p->awaited[number].phase) {
    for (int n = 0; n < WARPGROUP_THREADS; n++)
      require_arrived((actor){who.block, who.thread + n, who.line}, "reads", offset);
    p->awaited[number] = *c;
  }
  require_no_mbarrier(who, "reads", offset, CHUNK_BYTES);
  proxy_require_fence(who, offset, CHUNK_BYTES, false);
  shadow_read_shared(who, offset, CHUNK_BYTES);
  c->read_in[number] = who.block->warpgroups[number].groups.committed + 1;
  c->wgmma_line = who.line;
}
