/* Turns Ctrl-C and SIGTERM into a request to stop. */
#include "interrupts.h"

static volatile sig_atomic_t interrupted;

static void note_interrupt(int signal_number) {
  (void)signal_number;
  interrupted = 1;
}

bool was_interrupted(void) { return interrupted; }

static bool is_interrupted(void *unused) {
  (void)unused;
  return interrupted;
}

const helper_options until_interrupted = {.cancelled = is_interrupted};

static const int interrupts[] = {SIGINT, SIGTERM};

const struct sigaction *catch_interrupts(arena *a) {
  struct sigaction stop = {.sa_handler = note_interrupt, .sa_flags = SA_RESTART};
  struct sigaction *previous = NEW_ARRAY(a, struct sigaction, COUNT_OF(interrupts));
  for (int i = 0; i < COUNT_OF(interrupts); i++)
    sigaction(interrupts[i], &stop, &previous[i]);
  return previous;
}

runner_pool *start_runners(arena *a, const char *const *commands, uint32_t count) {
  const struct sigaction *previous = catch_interrupts(a);
  runner_pool *pool = pool_open(a, &until_interrupted, commands, count);
  for (int i = 0; i < COUNT_OF(interrupts); i++)
    sigaction(interrupts[i], &previous[i], NULL);
  if (interrupted)
    arena_fail(a, TS_ERROR_HELPER, "the start of the runners was cancelled");
  return pool;
}
