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

/* The 16 bytes of shared memory that this lane names. */
const char *memory_matrix_row(const warp *w, const instruction *i, unsigned lane);
