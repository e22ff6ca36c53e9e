/* Finds races, reads of what nobody wrote, and uses of copies that may not have arrived. */
#include "emulator/shadow.h"

enum { PAGE_BYTES = 4096 };

static stamp stamp_of(actor who) {
  return (stamp){who.block->epoch, (uint32_t)who.line & 0x3fffff, (uint32_t)who.thread & 0x3ff};
}

static bool is_concurrent(actor who, stamp s) {
  return s.epoch == who.block->epoch && s.thread != who.thread;
}

static bool is_earlier_block(actor who, stamp s) {
  return s.epoch && s.epoch < who.block->first_epoch;
}

static void note_reader(actor who, shadow_cell *c) {
  if (c->reads[0].epoch != who.block->epoch)
    c->reads[0] = stamp_of(who);
  else if (c->reads[0].thread != who.thread)
    c->reads[1] = stamp_of(who);
}

static _Noreturn void fail_shared(actor who, const char *does, size_t offset, stamp other,
                                  const char *did) {
  actor_fail(who,
             "race in shared memory: %s byte %zu, which thread %d %s at line %d, with no barrier "
             "between",
             does, offset, other.thread, did, other.line);
}

static void check_copy(actor who, const shadow_cell *c, const char *does, size_t offset) {
  const copy_groups *groups = &who.block->groups[c->write.thread];
  if (c->group > groups->arrived)
    actor_fail(who,
               "%s byte %zu of shared memory before thread %d has waited for its asynchronous copy "
               "of line %d",
               does, offset, c->write.thread, c->write.line);
  if (c->group > groups->published && c->write.thread != who.thread)
    actor_fail(who,
               "%s byte %zu of shared memory with no barrier after thread %d waited for its "
               "asynchronous copy of line %d",
               does, offset, c->write.thread, c->write.line);
}

static inline void check_last_write(actor who, const shadow_cell *c, const char *does,
                                    size_t offset) {
  if (c->group == BY_ENGINE)
    return;
  if (c->group)
    check_copy(who, c, does, offset);
  if (is_concurrent(who, c->write))
    fail_shared(who, does, offset, c->write, "wrote");
}

void shadow_read_shared(actor who, size_t offset, size_t bytes) {
  const block *b = who.block;
  for (size_t end = offset + bytes; offset < end; offset += (size_t)1 << b->shared_shift) {
    shadow_cell *c = &b->shared_shadow[offset >> b->shared_shift];
    if (c->write.epoch < b->first_epoch)
      actor_fail(who, "reads byte %zu of shared memory, which nobody has written", offset);
    check_last_write(who, c, "reads", offset);
    note_reader(who, c);
  }
}

void shadow_write_shared(actor who, size_t offset, size_t bytes, uint32_t group) {
  const block *b = who.block;
  for (size_t end = offset + bytes; offset < end; offset += (size_t)1 << b->shared_shift) {
    shadow_cell *c = &b->shared_shadow[offset >> b->shared_shift];
    if (c->write.epoch >= b->first_epoch)
      check_last_write(who, c, "writes", offset);
    for (int n = 0; n < COUNT_OF(c->reads); n++)
      if (is_concurrent(who, c->reads[n]))
        fail_shared(who, "writes", offset, c->reads[n], "read");
    c->write = stamp_of(who);
    c->group = group;
  }
}

static inline void check_global(actor who, const char *does, size_t offset, stamp other,
                                const char *did) {
  if (is_concurrent(who, other) || is_earlier_block(who, other))
    actor_fail(who,
               "race in global memory: %s byte %zu of a buffer, which thread %d of %s block %s at "
               "line %d",
               does, offset, other.thread, is_earlier_block(who, other) ? "another" : "the same",
               did, other.line);
}

/* An access is aligned, so it lies within one page. */
void shadow_read_global(actor who, const watched_region *r, size_t offset, size_t bytes) {
  shadow_cell *page = r->pages[offset / PAGE_BYTES];
  unsigned shift = who.block->global_shift;
  for (size_t end = offset + bytes; page && offset < end; offset += (size_t)1 << shift) {
    shadow_cell *c = &page[offset % PAGE_BYTES >> shift];
    check_global(who, "reads", offset, c->write, "wrote");
    if (!is_earlier_block(who, c->reads[0]))
      note_reader(who, c);
  }
}

void shadow_write_global(actor who, watched_region *r, size_t offset, size_t bytes) {
  arena *a = who.block->arena;
  unsigned shift = who.block->global_shift;
  if (!r->pages)
    r->pages = NEW_ARRAY(a, shadow_cell *, r->region.bytes / PAGE_BYTES + 1);
  shadow_cell **page = &r->pages[offset / PAGE_BYTES];
  if (!*page)
    *page = NEW_ARRAY(a, shadow_cell, PAGE_BYTES >> shift);
  for (size_t end = offset + bytes; offset < end; offset += (size_t)1 << shift) {
    shadow_cell *c = &(*page)[offset % PAGE_BYTES >> shift];
    check_global(who, "writes", offset, c->write, "wrote");
    for (int n = 0; n < COUNT_OF(c->reads); n++)
      check_global(who, "writes", offset, c->reads[n], "read");
    c->write = stamp_of(who);
  }
}
