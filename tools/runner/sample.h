/* Times a candidate that has been found right. */
#pragma once

#include "runner/launch.h"
#include "runner/threads.h"

/* `filler` is for caches_prepare. */
ts_measurement sample_launch(arena *a, const launch *l, const timing *t, const core_list *cores,
                             fence *filler);
