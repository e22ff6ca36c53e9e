/* What the calls that take ts_tune_options share. */
#pragma once

#include "base/sized.h"
#include "graph/assemble.h"

/* As sized_read, but it fails through the arena. */
void read_struct(arena *a, void *to, sized_type type, const void *from);

/* Both fail unless it has the callbacks that it needs. */
ts_strategy read_strategy(arena *a, const ts_strategy *given);
ts_measurer read_measurer(arena *a, const ts_measurer *given);

/* The caller's options, which may be null, once they are checked. */
ts_tune_options read_options(arena *a, const ts_tune_options *given);

/* The runners that the options call for, or null: those of their commands, or for a GPU's target
 * this machine's GPU. With no GPU that can run the target, it fails only if it `must_time`. */
runner_pool *open_runners(arena *a, const ts_tune_options *options, bool must_time);

/* A request that says only where the code is made and run: it has no kernels, limits, callbacks or
 * records. Unless `runners` is given, it starts those of the options, which end with the arena. */
tuning_request make_request(arena *a, const ts_tune_options *options, runner_pool *runners);

/* Makes the module of these parts, with the request's target, threads and instances. */
void deliver_module(arena *a, module_parts parts, const tuning_request *request,
                    ts_module **module);
