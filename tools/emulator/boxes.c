/* cp.async.bulk.tensor in the tiled mode, as in the PTX manual's "Tensors". */
#include "emulator/boxes.h"

#include "base/integer.h"
#include "emulator/maps.h"
#include "emulator/mbarriers.h"
#include "emulator/memory.h"
#include "emulator/proxy.h"

enum { TARGET_ALIGNMENT = 128 };

static tiled_map map_at(actor who, uint64_t address) {
  const launch *l = who.block->launch;
  uint64_t offset = address - window_of(PARAMETERS), size = l->kernel->parameter_bytes;
  if (offset > size || size - offset < MAP_BYTES || offset % MAP_ALIGNMENT)
    actor_fail(who, "a tensor map must be the generic address of a parameter that is aligned to %d",
               MAP_ALIGNMENT);
  tiled_map m;
  memcpy(&m, (const char *)l->arguments + offset, sizeof m);
  if (m.seal != MAP_SEAL)
    actor_fail(who, "the tensor map was not encoded by the driver");
  if (!m.is_emulated)
    actor_fail(who,
               "the emulator does not know tensor maps that interleave, skip, round, fill with "
               "NaN, or swizzle rows shorter than the span");
  return m;
}

/* Copies as much of a box's chunk as the tensor has. They are numbered with the first dimension
 * innermost. */
static void read_chunk(actor who, const tiled_map *m, const int64_t *corner, uint64_t number,
                       char *to) {
  uint64_t address = m->address, size = m->strides[0], element = number * (CHUNK_BYTES / size);
  int64_t bytes = CHUNK_BYTES;
  for (int d = 0; d < m->rank; element /= m->box[d++]) {
    int64_t at = corner[d] + (int64_t)(element % m->box[d]), left = (int64_t)m->extents[d] - at;
    if (at < 0 || left <= 0)
      return;
    bytes = d ? bytes : min64(bytes, left * (int64_t)size);
    address += (uint64_t)at * m->strides[d];
  }
  memcpy(to, memory_read_global(who, address, (size_t)bytes), (size_t)bytes);
}

static void fetch_box(actor who, const tiled_map *m, const int64_t *corner, uint64_t target,
                      uint64_t arrivals) {
  size_t bytes = m->strides[0];
  for (int d = 0; d < m->rank; d++)
    bytes *= m->box[d];
  if (corner[0] * (int64_t)m->strides[0] % CHUNK_BYTES)
    actor_fail(who,
               "misaligned: a box starts at element %d of a row, and not at a multiple of %d "
               "bytes",
               (int)corner[0], CHUNK_BYTES);
  memory_shared_offset(who, target, bytes, TARGET_ALIGNMENT);
  const mbarrier *counter = mbarrier_receive(who, arrivals, bytes);
  for (size_t n = 0; n < bytes / CHUNK_BYTES; n++) {
    size_t offset = swizzled(target + n * CHUNK_BYTES, m->span) - FIRST_ADDRESS;
    proxy_note_box(who, offset, counter);
    read_chunk(who, m, corner, n, memset(who.block->shared + offset, 0, CHUNK_BYTES));
  }
}

void run_fetch_box(warp *w, const instruction *i, lane_set active) {
  enum { TARGET, MAP, CORNER };
  FOR_LANES (lane, active) {
    actor who = actor_at(w, i, lane);
    tiled_map m = map_at(who, memory_address(w, i, MAP, 1, lane));
    if (m.rank != i->variant)
      actor_fail(who, "gives %d coordinates to a tensor map of %d dimensions", i->variant, m.rank);
    int64_t corner[MOST_MAP_RANK] = {0};
    for (int d = 0; d < m.rank; d++)
      corner[d] = (int32_t)w->slots[i->slots[CORNER + d]][lane];
    fetch_box(who, &m, corner, memory_address(w, i, TARGET, 0, lane),
              memory_address(w, i, CORNER + m.rank, 2, lane));
  }
}
