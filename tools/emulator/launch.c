/* Runs a grid block by block, and a block warp by warp from barrier to barrier. A warp's lanes run
 * together while they agree. Once they part, those with the earliest instruction go first. */
#include "emulator/launch.h"

#include "base/integer.h"
#include "emulator/mbarriers.h"
#include "emulator/memory.h"
#include "emulator/proxy.h"
#include "emulator/warpgroups.h"

#include <limits.h>

void actor_fail(actor who, const char *format, ...) {
  ts_error error = {0};
  va_list arguments;
  va_start(arguments, format);
  error_set_list(&error, TS_ERROR_INVALID, format, arguments);
  va_end(arguments);
  error_prefix(&error, "%s, line %d, block %u, thread %d", who.block->launch->kernel->name,
               who.line, who.block->number, who.thread);
  arena_raise(who.block->arena, &error);
}

static void fill_slot(const warp *w, int slot, uint64_t value) {
  for (int lane = 0; lane < LANES; lane++)
    w->slots[slot][lane] = value;
}

static lane_set lanes_at(const warp *w, lane_set among, int counter) {
  lane_set found = 0;
  FOR_LANES (lane, among)
    found |= (lane_set)(w->counters[lane] == counter) << lane;
  return found;
}

static int earliest(const warp *w, lane_set among) {
  int least = INT_MAX;
  FOR_LANES (lane, among)
    least = w->counters[lane] < least ? w->counters[lane] : least;
  return least;
}

static void leave_at(warp *w, lane_set lanes, int counter) {
  FOR_LANES (lane, lanes)
    w->counters[lane] = counter;
}

static lane_set guarded(const warp *w, const instruction *i, lane_set active) {
  if (!i->guard)
    return active;
  lane_set holds = 0;
  FOR_LANES (lane, active)
    holds |= (lane_set)(w->slots[i->guard][lane] & 1) << lane;
  return i->guard_is_negated ? active & ~holds : holds;
}

/* Of a collective instruction that these lanes have reached. */
static lane_set missing_lanes(const warp *w, const instruction *i, lane_set present) {
  enum { MEMBERS = 4 };
  if (i->control == WHOLE_WARP)
    return ~present;
  lane_set named = 0;
  FOR_LANES (lane, present)
    named |= (lane_set)w->slots[i->slots[MEMBERS]][lane];
  return named & ~present;
}

static bool waits_for_warps(const instruction *i) {
  return i->control == BARRIER || i->control == WARPGROUP;
}

/* Runs the lanes until they part, wait, end, or come as far as `limit`, where others stand. */
static void run_together(warp *w, lane_set active, int counter, int limit) {
  const instruction *code = w->block->launch->kernel->code;
  while (active && counter < limit) {
    const instruction *i = &code[counter];
    lane_set chosen = guarded(w, i, active);
    if (w->block->proxy)
      warpgroup_note_operands(w, i, chosen);
    if (i->control == PLAIN) {
      i->run(w, i, chosen);
    } else if (i->control == MAY_STALL) {
      i->run(w, i, chosen);
      leave_at(w, active & w->stalled, counter);
      active &= ~w->stalled;
    } else if (i->control == BRANCH && chosen == active) {
      counter = i->literal - 1;
    } else if (i->control == BRANCH) {
      leave_at(w, chosen, i->literal);
      active &= ~chosen;
      limit = chosen ? 0 : limit;
    } else if (i->control == EXIT) {
      w->live &= ~chosen;
      active &= ~chosen;
    } else {
      active |= lanes_at(w, w->waiting, counter);
      w->waiting |= active;
      if (waits_for_warps(i) || missing_lanes(w, i, active))
        break;
      w->waiting &= ~active;
      i->run(w, i, active);
    }
    counter++;
  }
  leave_at(w, active, counter);
}

/* Afterwards each lane has ended or waits for other warps, unless some are stalled. */
static void run_warp(warp *w) {
  w->stalled = 0;
  for (lane_set ready; (ready = w->live & ~w->waiting & ~w->stalled);) {
    int counter = earliest(w, ready);
    lane_set active = lanes_at(w, ready, counter);
    run_together(w, active, counter, earliest(w, ready & ~active));
  }
  FOR_LANES (lane, w->stalled ? 0 : w->waiting) {
    const instruction *i = &w->block->launch->kernel->code[w->counters[lane]];
    if (!waits_for_warps(i))
      actor_fail(actor_at(w, i, lane), "a collective instruction lacks thread %d",
                 w->first_thread +
                     first_lane(missing_lanes(w, i, lanes_at(w, w->waiting, w->counters[lane]))));
  }
}

static lane_set existing_lanes(const warp *w) {
  return ALL_LANES >> (LANES - min64(LANES, (int)w->block->launch->threads - w->first_thread));
}

static void start_warp(warp *w) {
  w->live = existing_lanes(w);
  leave_at(w, w->live, 0);
  fill_slot(w, SLOT_BLOCK, w->block->number);
  for (int lane = 0; lane < LANES; lane++)
    w->slots[SLOT_THREAD][lane] = (uint64_t)w->first_thread + (unsigned)lane;
}

/* Lets all go past the barrier at which `first` waits. */
static void pass_barrier(const warp *first, warp *warps, int count) {
  const instruction *code = first->block->launch->kernel->code;
  int counter = first->counters[first_lane(first->waiting)];
  actor who = actor_at(first, &code[counter], (unsigned)first_lane(first->waiting));
  for (warp *w = warps; w < warps + count; w++) {
    lane_set ended = existing_lanes(w) & ~w->live;
    lane_set elsewhere = w->live & ~lanes_at(w, w->live, counter);
    if (ended)
      actor_fail(who, "divergent barrier: thread %d has ended without it",
                 w->first_thread + first_lane(ended));
    if (elsewhere)
      actor_fail(who, "divergent barrier: thread %d waits at line %d instead",
                 w->first_thread + first_lane(elsewhere),
                 code[w->counters[first_lane(elsewhere)]].line);
    leave_at(w, w->live, counter + 1);
    w->waiting = 0;
  }
  memory_pass_barrier(first->block);
  if (first->block->proxy) {
    proxy_pass_barrier(first->block);
    mbarriers_pass_barrier(first->block);
    warpgroups_pass_barrier(first->block);
  }
}

/* The first thread of a warpgroup that does not wait at that instruction, or -1. */
static int absent_thread(const warp *first, const warp *end, int counter) {
  for (int n = 0; n < WARPGROUP_THREADS / LANES; n++) {
    lane_set absent = first + n < end ? ~lanes_at(first + n, first[n].waiting, counter) : ALL_LANES;
    if (absent)
      return first->first_thread + n * LANES + first_lane(absent);
  }
  return -1;
}

/* Does the instruction at which a whole warpgroup waits, if there is one. */
static void run_warpgroup(warp *first, const warp *end) {
  int counter = first->counters[0];
  const instruction *i = &first->block->launch->kernel->code[counter];
  if (i->control != WARPGROUP || absent_thread(first, end, counter) >= 0)
    return;
  i->run(first, i, ALL_LANES);
  for (warp *w = first; w < first + WARPGROUP_THREADS / LANES; w++) {
    leave_at(w, ALL_LANES, counter + 1);
    w->waiting = 0;
  }
  first->block->events++;
}

/* When nobody can go on, only a barrier is a good place to be. */
static void check_deadlock(const warp *warps, int count) {
  const instruction *code = warps->block->launch->kernel->code;
  for (const warp *w = warps; w < warps + count; w++)
    FOR_LANES (lane, w->stalled)
      mbarrier_fail_stalled(w, &code[w->counters[lane]], lane);
  for (const warp *w = warps; w < warps + count; w++)
    FOR_LANES (lane, w->waiting)
      if (code[w->counters[lane]].control == WARPGROUP)
        actor_fail(actor_at(w, &code[w->counters[lane]], lane),
                   "a warpgroup's instruction lacks thread %d",
                   absent_thread(w - w->first_thread % WARPGROUP_THREADS / LANES, warps + count,
                                 w->counters[lane]));
}

/* Runs the warps in turns, for as long as one lets another go on. */
static void run_to_barrier(block *b, warp *warps, int count, bool starts) {
  uint32_t events;
  do {
    events = b->events;
    for (warp *w = warps; w < warps + count; w++) {
      if (starts)
        start_warp(w);
      run_warp(w);
    }
    for (int n = 0; b->proxy && n < count; n += WARPGROUP_THREADS / LANES)
      run_warpgroup(warps + n, warps + count);
    starts = false;
  } while (b->events != events);
  if (b->proxy)
    check_deadlock(warps, count);
}

static const warp *first_waiting(const warp *warps, int count) {
  for (const warp *w = warps; w < warps + count; w++)
    if (w->waiting)
      return w;
  return NULL;
}

static void run_block(block *b, warp *warps, int count) {
  memory_start_block(b);
  if (b->launch->kernel->uses_proxy) {
    proxy_start_block(b);
    warpgroups_start_block(b);
  }
  run_to_barrier(b, warps, count, true);
  for (const warp *waiting; (waiting = first_waiting(warps, count));) {
    pass_barrier(waiting, warps, count);
    run_to_barrier(b, warps, count, false);
  }
  mbarriers_end_block(b);
  arena_release(b->own);
}

/* A register starts as ones, which are a NaN and no address. */
static void create_slots(arena *a, warp *w) {
  const launch *l = w->block->launch;
  const ptx_kernel *k = l->kernel;
  w->slots = NEW_ARRAY(a, lane_values, k->slot_count);
  memset(w->slots, 0xff, (size_t)k->slot_count * sizeof(lane_values));
  fill_slot(w, SLOT_THREADS, l->threads);
  fill_slot(w, SLOT_BLOCKS, l->blocks);
  for (int n = 0; n < k->constant_count; n++)
    fill_slot(w, k->constants[n].slot, k->constants[n].value);
}

void launch_pack(const ptx_kernel *k, void *const *values, char *arguments) {
  for (int n = 0; n < k->parameter_count; n++)
    memcpy(arguments + k->parameters[n].offset, values[n], k->parameters[n].bytes);
}

bool launch_fits(const launch *l) {
  return l->blocks && l->blocks <= INT32_MAX && l->threads &&
         l->threads <= (uint32_t)l->kernel->most_threads && l->block_bytes <= MOST_BLOCK_BYTES;
}

void launch_run(arena *a, const launch *l) {
  block *b = NEW(a, block);
  b->arena = a;
  b->own = arena_child(a);
  b->launch = l;
  memory_start_launch(b);
  int count = (int)ceil_div(l->threads, LANES);
  warp *warps = NEW_ARRAY(a, warp, count);
  for (int n = 0; n < count; n++) {
    /* With no barriers, each warp ends before the next starts, and hands its slots on. */
    warps[n] = (warp){b, warps->slots, n * LANES};
    if (!n || l->kernel->has_barriers)
      create_slots(a, &warps[n]);
  }
  for (; b->number < l->blocks; b->number++)
    run_block(b, warps, count);
}
