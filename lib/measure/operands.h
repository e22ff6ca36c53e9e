/* The buffers of a run in this process, and the check of what the run left in them. */
#pragma once

#include "measure/protocol.h"

/* One for each parameter, but null for a constant unless asked for. Outputs are poisoned. The rest
 * are copies, so that a run which changes them spoils no other. */
fence **operands_create(arena *a, const kernel_data *k, bool with_constants);
/* Says what is wrong with them after a run, or gives null. */
const char *operands_fault(arena *a, const kernel_data *k, fence *const *buffers);
