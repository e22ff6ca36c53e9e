/* Starts and ends child processes, whatever the host does with its signals and descriptors. */
#pragma once

#include "base/arena.h"

#include <sys/types.h>

/* Runs a program in a process group of its own, with default signals and no other descriptors.
 * `words` has its path, its arguments and a null. `channel` is a socket to its standard input and
 * output. `errors` reads its standard error, and never blocks. Fails with TS_ERROR_HELPER. */
pid_t child_spawn(arena *a, const char *const *words, int *channel, int *errors);

/* Kills the child's group and reaps it. Gives its wait status, or -1 if the host has reaped it. */
int child_kill(pid_t pid);
