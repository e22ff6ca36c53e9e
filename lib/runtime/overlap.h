/* Refuses a run in which an output shares memory with another tensor. */
#pragma once

#include "runtime/loaded.h"

/* The bytes in which overlap_check works, since a run allocates nothing. */
int64_t overlap_room(const ts_module *m);
ts_status overlap_check(const ts_module *m, const void *const *inputs, const void *const *outputs,
                        void *room, ts_error *error);
