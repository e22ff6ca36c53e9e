/* The instructions that four warps execute together. */
#pragma once

#include "emulator/machine.h"

/* Each gets the first of the four warps. */
action run_wgmma_fence, run_wgmma, run_wgmma_commit, run_wgmma_wait;

void warpgroups_start_block(block *b);
void warpgroups_pass_barrier(block *b);
/* For every other instruction, which must keep off the sums of a wgmma in flight. */
void warpgroup_note_operands(const warp *w, const instruction *i, lane_set active);
