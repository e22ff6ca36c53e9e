/* The built-in executor, for code that keeps what it owns in an arena. */
#pragma once

#include "base/arena.h"

/* As ts_executor_create. Its threads end with the arena. */
const ts_executor *executor_start(arena *a, uint32_t threads);
