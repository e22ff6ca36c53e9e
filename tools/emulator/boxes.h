/* The copy engine, which fetches a box of a tensor into shared memory. */
#pragma once

#include "emulator/machine.h"

/* The variant is the number of coordinates. */
action run_fetch_box;
