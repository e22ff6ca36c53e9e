/* Tells the library what a candidate did when it crashes, or writes what it may only read. */
#include "runner/faults.h"

#include "serve/serve.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};

/* A signal handler has no other way to get an argument. */
static const launch *_Atomic watched;

/* The open pages of a buffer fault only if it is sealed, and then only on a write. */
static bool is_in_buffer(const launch *l, uintptr_t address) {
  for (int i = 0; i < l->kernel->count; i++)
    if (address >= (uintptr_t)l->buffers[i]->open && address < (uintptr_t)l->buffers[i]->guard)
      return true;
  return false;
}

/* The library can then tell a kernel's crash from the loss of a runner, through any launcher. */
static void on_fault(int number, siginfo_t *fault, void *context) {
  (void)context;
  static atomic_flag reported = ATOMIC_FLAG_INIT;
  if (fault->si_code <= 0) { /* another process sent it */
    (void)signal(number, SIG_DFL);
    (void)raise(number);
    return;
  }
  while (atomic_flag_test_and_set(&reported))
    pause();
  if (number == SIGSEGV && is_in_buffer(watched, (uintptr_t)fault->si_addr))
    serve_send(MESSAGE_WROTE_INPUT, NULL, 0);
  else
    serve_send(MESSAGE_CRASHED, &(uint32_t){(uint32_t)number}, sizeof(uint32_t));
  _exit(EXIT_FAILURE);
}

static void restore(void *data) {
  const struct sigaction *previous = data;
  for (int i = 0; i < COUNT_OF(signals); i++)
    sigaction(signals[i], &previous[i], NULL);
}

void faults_watch(arena *a, const launch *l) {
  struct sigaction *previous = NEW_ARRAY(a, struct sigaction, COUNT_OF(signals));
  watched = l;
  for (int i = 0; i < COUNT_OF(signals); i++)
    sigaction(signals[i], &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO},
              &previous[i]);
  arena_defer(a, restore, previous);
}
