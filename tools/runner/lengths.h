/* Gives the calling thread, and the threads that it then starts, other lengths of SVE vector. */
#pragma once

#include "base/arena.h"

/* Sets that length until the arena is released. Gives false if the CPU has it already, or if the
 * system does not grant it. */
bool length_borrow(arena *a, int vector_bytes);
