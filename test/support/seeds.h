/* The seeds of a property test, which the environment may choose. */
#pragma once

#include "base/arena.h"

/* Calls `check` for each seed of the quick suite, and gives their number, by which a test may judge
 * what they covered. With FIRST-LAST in TENSORSCHED_SEEDS it takes those, announces each for
 * tools/sweep, and gives 0. */
int for_each_seed(int count, void (*check)(arena *a, void *seed));
