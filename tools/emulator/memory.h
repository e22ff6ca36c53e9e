/* Loads, stores and asynchronous copies, each checked for its bounds and its alignment. */
#pragma once

#include "emulator/machine.h"

/* Shared and local memory have their generic addresses here, where the host has none. */
static inline uint64_t window_of(state_space space) {
  return space > GLOBAL ? (uint64_t)space << 60 : 0;
}

/* Notes what a new instruction writes in the kernel's grains. False if no GPU moves that size. */
bool memory_survey(ptx_kernel *k, const instruction *i);

void memory_start_launch(block *b);
void memory_start_block(block *b);
void memory_pass_barrier(block *b);

/* The variant of the first two is their state_space, and that of a copy the least that it moves. */
action run_load, run_store, run_copy, run_partial_copy, run_commit, run_wait, run_wait_for_all;

/* `which` of the instruction's addresses is the operand of that number. */
static inline uint64_t memory_address(const warp *w, const instruction *i, int operand, int which,
                                      unsigned lane) {
  const address_form *form = &i->addresses[which];
  return (w->slots[i->slots[operand]][lane] + (uint64_t)form->offset) & form->mask;
}
/* Checks only the bounds and the alignment. */
size_t memory_shared_offset(actor who, uint64_t address, size_t bytes, size_t alignment);
/* At most 16 bytes, from a multiple of 16. */
const char *memory_read_global(actor who, uint64_t address, size_t bytes);

/* The 16 bytes of shared memory that this lane names. */
const char *memory_matrix_row(const warp *w, const instruction *i, unsigned lane);
