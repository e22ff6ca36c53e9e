/* Tells the library what a candidate did when it touches memory that is not its to touch. */
#include "runner/faults.h"

#include "serve/serve.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* A signal handler has no other way to get an argument. */
static const launch *_Atomic watched;

/* The open pages of a buffer fault only if it is sealed, and then only on a write. */
static bool is_in_buffer(const launch *l, uintptr_t address) {
  for (int i = 0; i < l->kernel->count; i++)
    if (address >= (uintptr_t)l->buffers[i]->open && address < (uintptr_t)l->buffers[i]->guard)
      return true;
  return false;
}

static void on_fault(int number, siginfo_t *fault, void *context) {
  (void)context;
  if (is_in_buffer(watched, (uintptr_t)fault->si_addr)) {
    serve_send(MESSAGE_WROTE_INPUT, NULL, 0);
    _exit(EXIT_FAILURE);
  }
  static const char words[] = "the kernel touched memory outside its buffers\n";
  if (write(STDERR_FILENO, words, sizeof words - 1) < 0)
    _exit(EXIT_FAILURE);
  (void)signal(number, SIG_DFL);
  (void)raise(number);
}

static void restore(void *previous) { sigaction(SIGSEGV, previous, NULL); }

void faults_watch(arena *a, const launch *l) {
  struct sigaction *previous = NEW(a, struct sigaction);
  watched = l;
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO},
            previous);
  arena_defer(a, restore, previous);
}
