/* What the calls that take ts_tune_options share. */
#pragma once

#include "graph/assemble.h"

/* As sized_read, but it fails through the arena. */
void read_struct(arena *a, void *to, uint32_t size, const void *from, const char *name);

/* Reads the caller's options, which may be null, into `options`. The request has those that say
 * where the code is made and run: no kernels, limits, callbacks or records. */
tuning_request read_request(arena *a, const ts_tune_options *given, ts_tune_options *options);

/* Makes the module of these parts, with the request's target, threads and instances. */
void deliver_module(arena *a, module_parts parts, const tuning_request *request,
                    ts_module **module);
