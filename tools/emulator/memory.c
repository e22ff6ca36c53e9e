/* Loads, stores and asynchronous copies, each checked for its bounds and its alignment. */
#include "emulator/memory.h"

#include "emulator/mbarriers.h"
#include "emulator/proxy.h"
#include "emulator/shadow.h"

#include <inttypes.h>
#include <stdlib.h>

enum { WIDEST = 16 };

/* What the lanes of one instruction have in common, and the region that the last of them used. */
typedef struct transfer {
  state_space space;
  size_t bytes, alignment;
  bool writes;
  uint32_t group;
  watched_region *region;
  const char *verb; /* for a report, if it neither just reads nor writes */
} transfer;

static size_t element_bytes(const instruction *i) { return traits_of(i->types[0]).bits / 8; }

static void refine(unsigned *grain, size_t bytes) {
  *grain = *grain && *grain < bytes ? *grain : (unsigned)bytes;
}

bool memory_survey(ptx_kernel *k, const instruction *i) {
  if (i->run == run_copy || i->run == run_partial_copy) {
    refine(&k->shared_grain, (size_t)i->literal);
    return i->literal >= i->variant && i->literal <= WIDEST && !(i->literal & (i->literal - 1));
  }
  size_t bytes = element_bytes(i) * (size_t)i->width;
  if (i->run == run_store && (i->variant == GENERIC || i->variant == SHARED))
    refine(&k->shared_grain, bytes);
  if (i->run == run_store && (i->variant == GENERIC || i->variant == GLOBAL))
    refine(&k->global_grain, bytes);
  return bytes <= WIDEST;
}

static int by_address(const void *left, const void *right) {
  uintptr_t x = (uintptr_t)((const watched_region *)left)->region.start;
  uintptr_t y = (uintptr_t)((const watched_region *)right)->region.start;
  return (x > y) - (x < y);
}

void memory_start_launch(block *b) {
  const launch *l = b->launch;
  b->region_count = 1 + l->region_count + l->module->table_count; /* the first is empty, at 0 */
  b->regions = NEW_ARRAY(b->arena, watched_region, b->region_count);
  for (int n = 0; n < b->region_count - 1; n++)
    b->regions[1 + n].region =
        n < l->region_count ? l->regions[n] : l->module->tables[n - l->region_count];
  qsort(b->regions, (size_t)b->region_count, sizeof *b->regions, by_address);
  b->global_shift = (unsigned)__builtin_ctz(l->kernel->global_grain | WIDEST);
  b->shared_shift = (unsigned)__builtin_ctz(l->kernel->shared_grain |
                                            (l->kernel->uses_proxy ? MBARRIER_BYTES : WIDEST));
  b->shared = arena_alloc(b->arena, l->block_bytes, 1);
  b->shared_shadow = NEW_ARRAY(b->arena, shadow_cell, (l->block_bytes >> b->shared_shift) + 1);
  b->local = arena_alloc(b->arena, l->threads, l->kernel->local_bytes);
}

void memory_start_block(block *b) {
  b->first_epoch = ++b->epoch;
  memset(b->groups, 0, b->launch->threads * sizeof *b->groups);
  memset(b->local, 0xff, b->launch->threads * b->launch->kernel->local_bytes);
}

void memory_pass_barrier(block *b) {
  b->epoch++;
  for (copy_groups *g = b->groups; g < b->groups + b->launch->threads; g++)
    g->published = g->arrived;
}

static bool lies_within(uint64_t offset, size_t bytes, size_t size) {
  return offset <= size && bytes <= size - offset;
}

static const char *verb(const transfer *t) {
  return t->verb ? t->verb : t->writes ? "writes" : "reads";
}

INLINE void check_bounds(actor who, const transfer *t, uint64_t offset, size_t size,
                         const char *memory) {
  if (!lies_within(offset, t->bytes, size))
    actor_fail(who, "out of bounds: %s %zu bytes at offset %" PRId64 " of %s of %zu bytes", verb(t),
               t->bytes, (int64_t)offset, memory, size);
}

static inline void check_alignment(actor who, const transfer *t, uint64_t address) {
  if (address & (t->alignment - 1))
    actor_fail(who, "misaligned: %s at an address that is %d past a multiple of %zu", verb(t),
               (int)(address & (t->alignment - 1)), t->alignment);
}

/* The region that has the address, or else the nearest. */
static watched_region *find_region(const block *b, uint64_t address) {
  watched_region *r = b->regions, *end = r + b->region_count;
  for (int count = b->region_count; count > 1; count -= count / 2)
    r += (uintptr_t)r[count / 2].region.start <= address ? count / 2 : 0;
  uint64_t offset = address - (uintptr_t)r->region.start;
  bool next_is_nearer = r + 1 < end && offset >= r->region.bytes &&
                        (uintptr_t)r[1].region.start - address < offset - r->region.bytes;
  return r + next_is_nearer;
}

INLINE char *reach_global(actor who, transfer *t, uint64_t address) {
  watched_region *r = t->region;
  if (!r || !lies_within(address - (uintptr_t)r->region.start, t->bytes, r->region.bytes)) {
    r = t->region = find_region(who.block, address);
    check_bounds(who, t, address - (uintptr_t)r->region.start, r->region.bytes, "a global buffer");
  }
  size_t offset = address - (uintptr_t)r->region.start;
  if (t->writes)
    shadow_write_global(who, r, offset, t->bytes);
  else if (r->pages)
    shadow_read_global(who, r, offset, t->bytes);
  return r->region.start + offset;
}

INLINE char *reach_shared(actor who, const transfer *t, uint64_t offset) {
  check_bounds(who, t, offset, who.block->launch->block_bytes, "shared memory");
  if (who.block->proxy)
    proxy_note_ordinary(who, offset, t->bytes, t->writes);
  if (t->writes)
    shadow_write_shared(who, offset, t->bytes, t->group);
  else if (!shadow_is_settled(who.block, offset, t->bytes))
    shadow_read_shared(who, offset, t->bytes);
  return who.block->shared + offset;
}

/* Checks and records an access, and gives its place in the host's memory. */
INLINE char *reach(actor who, transfer *t, uint64_t address) {
  const ptx_kernel *k = who.block->launch->kernel;
  state_space space = t->space;
  if (space == GENERIC) {
    space = address >> 60 == SHARED || address >> 60 == LOCAL ? address >> 60 : GLOBAL;
    address -= window_of(space);
  }
  check_alignment(who, t, address);
  switch (space) {
  case SHARED: return reach_shared(who, t, address - FIRST_ADDRESS);
  case LOCAL:
    check_bounds(who, t, address - FIRST_ADDRESS, k->local_bytes, "local memory");
    return who.block->local + (size_t)who.thread * k->local_bytes + (address - FIRST_ADDRESS);
  case PARAMETERS:
    check_bounds(who, t, address, k->parameter_bytes, "parameters");
    return (char *)who.block->launch->arguments + address;
  default: return reach_global(who, t, address);
  }
}

size_t memory_shared_offset(actor who, uint64_t address, size_t bytes, size_t alignment) {
  transfer t = {SHARED, bytes, alignment, .verb = "uses"};
  check_alignment(who, &t, address);
  check_bounds(who, &t, address - FIRST_ADDRESS, who.block->launch->block_bytes, "shared memory");
  return address - FIRST_ADDRESS;
}

const char *memory_read_global(actor who, uint64_t address, size_t bytes) {
  return reach(who, &(transfer){GLOBAL, bytes, WIDEST}, address);
}

/* Each size is a case of its own, so that the copy is one instruction. */
static inline void move_element(void *to, const void *from, size_t bytes) {
  if (bytes == 4)
    memcpy(to, from, 4);
  else if (bytes == 2)
    memcpy(to, from, 2);
  else if (bytes == 8)
    memcpy(to, from, 8);
  else
    memcpy(to, from, 1);
}

static inline uint64_t element_at(const char *from, size_t bytes) {
  union {
    uint8_t byte;
    uint16_t half;
    uint32_t word;
    uint64_t whole;
  } x;
  move_element(&x, from, bytes);
  return bytes == 4 ? x.word : bytes == 2 ? x.half : bytes == 8 ? x.whole : x.byte;
}

/* The bytes that do not count are harmless, as they share an aligned 16 with those that do. */
static void load_widened(warp *w, const instruction *i, lane_set active) {
  size_t size = element_bytes(i), bytes = size * (size_t)i->width;
  transfer whole = {i->variant, bytes, bytes}, one = {i->variant, 1, 1};
  FOR_LANES (lane, active) {
    actor who = actor_at(w, i, lane);
    uint64_t address = memory_address(w, i, i->width, 0, lane);
    check_alignment(who, &whole, address);
    char used[WIDEST] = {0};
    for (size_t n = 0; n < bytes; n++)
      used[n] = i->unused_bytes >> n & 1 ? (char)0xff : *reach(who, &one, address + n);
    for (int n = 0; n < i->width; n++)
      w->slots[i->slots[n]][lane] =
          extended(traits_of(i->types[0]), element_at(used + (size_t)n * size, size));
  }
}

/* All lanes find their bytes first, so that each register is then filled by a tight loop. */
INLINE void load(warp *w, const instruction *i, lane_set active, state_space space) {
  type_traits type = traits_of(i->types[0]);
  size_t size = element_bytes(i), bytes = size * (size_t)i->width;
  transfer t = {space, bytes, bytes};
  const char *places[LANES];
  FOR_LANES (lane, active)
    places[lane] = reach(actor_at(w, i, lane), &t, memory_address(w, i, i->width, 0, lane));
  for (int n = 0; n < i->width; n++) {
    uint64_t *to = w->slots[i->slots[n]];
    FOR_LANES (lane, active)
      to[lane] = extended(type, element_at(places[lane] + (size_t)n * size, size));
  }
}

void run_load(warp *w, const instruction *i, lane_set active) {
  if (i->unused_bytes)
    load_widened(w, i, active);
  else if (i->variant == SHARED)
    load(w, i, active, SHARED);
  else
    load(w, i, active, i->variant);
}

void run_store(warp *w, const instruction *i, lane_set active) {
  size_t size = element_bytes(i), bytes = size * (size_t)i->width;
  transfer t = {i->variant, bytes, bytes, .writes = true};
  FOR_LANES (lane, active) {
    char *to = reach(actor_at(w, i, lane), &t, memory_address(w, i, 0, 0, lane));
    for (int n = 0; n < i->width; n++, to += size)
      move_element(to, &w->slots[i->slots[1 + n]][lane], size);
  }
}

/* The bytes move at once, and the shadow keeps everyone off them until they may count as there. */
static void copy(warp *w, const instruction *i, lane_set active, int size_operand) {
  size_t bytes = (size_t)i->literal;
  transfer source = {GLOBAL, bytes, bytes}, target = {SHARED, bytes, bytes, .writes = true};
  FOR_LANES (lane, active) {
    actor who = actor_at(w, i, lane);
    source.bytes = (uint32_t)w->slots[i->slots[size_operand]][lane];
    if (source.bytes > bytes)
      actor_fail(who, "an asynchronous copy of %zu bytes would read %zu", bytes, source.bytes);
    target.group = w->block->groups[who.thread].committed + 1;
    char *to = memset(reach(who, &target, memory_address(w, i, 0, 0, lane)), 0, bytes);
    if (source.bytes)
      memcpy(to, reach(who, &source, memory_address(w, i, 1, 1, lane)), source.bytes);
  }
}

void run_copy(warp *w, const instruction *i, lane_set active) { copy(w, i, active, 2); }
void run_partial_copy(warp *w, const instruction *i, lane_set active) { copy(w, i, active, 3); }

void run_commit(warp *w, UNUSED const instruction *i, lane_set active) {
  FOR_LANES (lane, active)
    w->block->groups[w->first_thread + (int)lane].committed++;
}

void run_wait(warp *w, const instruction *i, lane_set active) {
  FOR_LANES (lane, active)
    groups_wait(&w->block->groups[w->first_thread + (int)lane], (uint32_t)i->literal);
}

void run_wait_for_all(warp *w, const instruction *i, lane_set active) {
  run_commit(w, i, active);
  run_wait(w, i, active);
}

const char *memory_matrix_row(const warp *w, const instruction *i, unsigned lane) {
  transfer t = {SHARED, WIDEST, WIDEST};
  uint64_t address = memory_address(w, i, abs(i->variant), 0, lane);
  const char *row = reach(actor_at(w, i, lane), &t, address);
  /* Several threads get a part of it, so a write by any one races. A neighbour stands for them. */
  reach(actor_at(w, i, lane ^ 1), &t, address);
  return row;
}
