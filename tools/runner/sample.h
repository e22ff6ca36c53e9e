/* Times a candidate that has been found right. */
#pragma once

#include "runner/launch.h"

/* `filler` is for caches_prepare. */
ts_measurement sample_launch(arena *a, const launch *l, const timing *t, fence *filler);
