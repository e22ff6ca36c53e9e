/* What the stubs for a CPU and for a GPU share. */
#pragma once

#include "net.h"
#include "payload.h"
#include "runtime/loaded.h"

/* The calling thread's, which net_error reads. */
ts_error *stub_error(void);

/* The linked module at these sizes, which may be null. A failure leaves it null. */
ts_status stub_module(const int64_t *sizes, const ts_module **module);
