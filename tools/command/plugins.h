/* Loads the shared objects of --plugin, and takes what they offer. */
#pragma once

#include "command.h"

/* Gives `options` the plugins' measurer, strategy, target and extensions. Their `destroy` is left
 * to the arena. It fails if one offers what the options or an earlier one have already. */
void plugins_load(arena *a, const char *const *paths, int count, ts_tune_options *options);
