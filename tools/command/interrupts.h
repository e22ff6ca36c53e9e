/* Turns Ctrl-C and SIGTERM into a request to stop. */
#pragma once

#include "measure/pool.h"

#include <signal.h>

/* From here on, they no longer end the process. Gives what each did before. */
const struct sigaction *catch_interrupts(arena *a);
bool was_interrupted(void);
/* For a wait that those signals cancel. */
extern const helper_options until_interrupted;

/* A launcher has a process group of its own, and ignores its input while it waits for a machine, so
 * it would outlive a command that a signal ended. Here, those signals make the start fail. */
runner_pool *start_runners(arena *a, const char *const *commands, uint32_t count);
