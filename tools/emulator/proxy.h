/* Watches shared memory for the asynchronous proxy, through which the copy engine writes and a
 * wgmma reads. Barriers alone do not order those. Offsets count from the start of shared memory. */
#pragma once

#include "emulator/machine.h"

enum { CHUNK_BYTES = 16 };

void proxy_start_block(block *b);
void proxy_pass_barrier(block *b);
action run_proxy_fence;

/* For every other access. It must come before the shadow learns of that. */
void proxy_note_ordinary(actor who, size_t offset, size_t bytes, bool writes);
/* Fails unless each ordinary write there has had a fence, and then a barrier. A thread that works
 * alone needs no barrier after its own fence. */
void proxy_require_fence(actor who, size_t offset, size_t bytes, bool works_alone);

/* For a chunk of the latest box of that mbarrier. */
void proxy_note_box(actor who, size_t offset, const mbarrier *m);
/* For a chunk that is read by the warpgroup whose first thread this is. */
void proxy_note_wgmma(actor who, size_t offset);
