/* Counts arrivals and bytes at mbarriers, as in the PTX manual's "Parallel Synchronization and
 * Communication Instructions". A box's bytes count at once, but a thread may rely on them only when
 * it has waited for their phase. */
#include "emulator/mbarriers.h"

#include "emulator/memory.h"
#include "emulator/proxy.h"
#include "emulator/shadow.h"

#include <inttypes.h>

enum { MOST_COUNT = (1 << 20) - 1 };

static size_t offset_of(actor who, uint64_t address) {
  return memory_shared_offset(who, address, MBARRIER_BYTES, MBARRIER_BYTES);
}

/* A use races with the initialisation and the invalidation, as a read does with writes. */
static mbarrier *use(actor who, uint64_t address) {
  size_t offset = offset_of(who, address);
  mbarrier *m = who.block->mbarriers;
  while (m && m->offset != offset)
    m = m->next;
  if (!m)
    actor_fail(who, "uses an mbarrier at byte %zu of shared memory, which is not initialised",
               offset);
  shadow_read_shared(who, offset, MBARRIER_BYTES);
  return m;
}

static void overwrite(actor who, size_t offset) {
  proxy_note_ordinary(who, offset, MBARRIER_BYTES, true);
  shadow_write_shared(who, offset, MBARRIER_BYTES, 0);
}

void run_mbarrier_init(warp *w, const instruction *i, lane_set active) {
  block *b = w->block;
  FOR_LANES (lane, active) {
    actor who = actor_at(w, i, lane);
    size_t offset = offset_of(who, memory_address(w, i, 0, 0, lane));
    uint32_t count = (uint32_t)w->slots[i->slots[1]][lane];
    if (!count || count > MOST_COUNT)
      actor_fail(who, "an mbarrier counts from 1 to %d arrivals, and not %u", MOST_COUNT, count);
    overwrite(who, offset);
    mbarrier made = {b->mbarriers, offset, count, count,
                     .seen = NEW_ARRAY(b->own, uint32_t, b->launch->threads)};
    b->mbarriers = COPY_ARRAY(b->own, mbarrier, &made, 1);
  }
}

void run_mbarrier_inval(warp *w, const instruction *i, lane_set active) {
  FOR_LANES (lane, active) {
    actor who = actor_at(w, i, lane);
    mbarrier *m = use(who, memory_address(w, i, 0, 0, lane)), **link = &w->block->mbarriers;
    if (mbarrier_known(m, who.thread) < m->last_box)
      actor_fail(who, "invalidates an mbarrier that the box of line %d may yet arrive at",
                 m->fetcher.line);
    while (*link != m)
      link = &(*link)->next;
    *link = m->next;
    overwrite(who, m->offset);
  }
}

static void count_bytes(actor who, mbarrier *m, int64_t change) {
  m->bytes += change;
  if (m->bytes > MOST_COUNT || m->bytes < -MOST_COUNT)
    actor_fail(who, "an mbarrier counts up to %d bytes, and not %" PRId64, MOST_COUNT, m->bytes);
  if (m->pending || m->bytes)
    return;
  m->completed++;
  m->pending = m->arrivals;
  who.block->events++;
}

void run_mbarrier_expect(warp *w, const instruction *i, lane_set active) {
  FOR_LANES (lane, active) {
    actor who = actor_at(w, i, lane);
    mbarrier *m = use(who, memory_address(w, i, 1, 0, lane));
    if (!m->pending || mbarrier_known(m, who.thread) < m->completed)
      actor_fail(who, "arrives at an mbarrier whose last phase may not be complete");
    m->pending--;
    count_bytes(who, m, (uint32_t)w->slots[i->slots[2]][lane]);
  }
}

const mbarrier *mbarrier_receive(actor who, uint64_t address, size_t bytes) {
  mbarrier *m = use(who, address);
  proxy_require_fence(who, m->offset, MBARRIER_BYTES, true);
  m->last_box = m->completed + 1;
  m->fetcher = who;
  count_bytes(who, m, -(int64_t)bytes);
  return m;
}

/* The first phase has parity 0. On a GPU the wait may end at the earliest phase that fits what the
 * thread knows, so that is all it learns. */
void run_mbarrier_wait(warp *w, const instruction *i, lane_set active) {
  FOR_LANES (lane, active) {
    actor who = actor_at(w, i, lane);
    mbarrier *m = use(who, memory_address(w, i, 1, 0, lane));
    uint32_t parity = (uint32_t)w->slots[i->slots[2]][lane], known = mbarrier_known(m, who.thread);
    if (parity > 1)
      actor_fail(who, "waits for the parity %u, which is neither 0 nor 1", parity);
    if (m->completed % 2 == parity) {
      w->stalled |= 1U << lane;
      continue;
    }
    known = m->seen[who.thread] = known + (known % 2 == parity);
    m->observed = known > m->observed ? known : m->observed;
    w->slots[i->slots[0]][lane] = 1;
  }
}

void mbarrier_fail_stalled(const warp *w, const instruction *i, unsigned lane) {
  actor who = actor_at(w, i, lane);
  const mbarrier *m = use(who, memory_address(w, i, 1, 0, lane));
  actor_fail(who,
             "waits for ever at an mbarrier, which has completed %u phases and lacks %u arrivals "
             "and %" PRId64 " bytes",
             m->completed, m->pending, m->bytes);
}

void mbarriers_pass_barrier(block *b) {
  for (mbarrier *m = b->mbarriers; m; m = m->next)
    m->published = m->observed;
}

void mbarriers_end_block(block *b) {
  for (const mbarrier *m = b->mbarriers; m; m = m->next)
    if (m->observed < m->last_box)
      actor_fail(m->fetcher, "the block ends, and nobody has waited for this box");
  b->mbarriers = NULL;
}
