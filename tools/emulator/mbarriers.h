/* The mbarriers of a block, and what each thread knows of their phases. */
#pragma once

#include "emulator/machine.h"

enum { MBARRIER_BYTES = 8 };

/* Each initialisation makes a new one. Phases are counted from 1. */
struct mbarrier {
  mbarrier *next; /* of the block's valid ones */
  size_t offset;
  uint32_t arrivals, pending; /* for each phase, and for this one yet */
  int64_t bytes;              /* that are expected and have not come */
  /* The last phase that is complete; that any thread has seen complete; that any had at the last
   * barrier; and that each has. */
  uint32_t completed, observed, published, *seen;
  uint32_t last_box; /* the phase that the latest box counts towards */
  actor fetcher;     /* of that box */
};

static inline uint32_t mbarrier_known(const mbarrier *m, int thread) {
  return m->seen[thread] > m->published ? m->seen[thread] : m->published;
}

action run_mbarrier_init, run_mbarrier_inval, run_mbarrier_expect;
/* Stalls the lanes whose phase is not complete. */
action run_mbarrier_wait;
_Noreturn void mbarrier_fail_stalled(const warp *w, const instruction *i, unsigned lane);

/* Counts a box towards the current phase, which is then the result's `last_box`. */
const mbarrier *mbarrier_receive(actor who, uint64_t address, size_t bytes);

void mbarriers_pass_barrier(block *b);
void mbarriers_end_block(block *b);
