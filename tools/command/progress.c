/* Watches a tuning: prints its progress, keeps its statistics, and stops it on Ctrl-C. */
#include "progress.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

enum { SECONDS_BETWEEN_LINES = 2 };

static volatile sig_atomic_t interrupted;

static void note_interrupt(int signal_number) {
  (void)signal_number;
  interrupted = 1;
}

bool progress_interrupted(void) { return interrupted; }

typedef struct trial_note {
  progress *progress;
  double seconds;
} trial_note;

static void keep_trial_time(arena *a, void *data) {
  const trial_note *note = data;
  PUSH(a, note->progress->trial_seconds, note->progress->trial_count, note->seconds);
}

static void print_line(const ts_progress *now) {
  fprintf(stderr, "%5.1f s: %" PRIu64 " trials of %u kernels", now->seconds, now->trials,
          now->kernel_count);
  if (now->best_seconds > 0)
    fprintf(stderr, ", best %.4g ms", now->best_seconds * 1e3);
  fputc('\n', stderr);
}

static int32_t update(void *user, const ts_progress *now) {
  progress *p = user;
  if (now->measurement) {
    p->outcomes[now->measurement->outcome]++;
    /* A failure must not jump across the library, and costs only one sample of a statistic. */
    arena_try(p->arena, keep_trial_time, &(trial_note){p, now->trial_seconds}, NULL);
  }
  if (now->seconds >= p->printed_at + SECONDS_BETWEEN_LINES) {
    p->printed_at = now->seconds;
    print_line(now);
  }
  return interrupted;
}

ts_monitor progress_watch(arena *a, progress *p) {
  p->arena = a;
  sigaction(SIGINT, &(struct sigaction){.sa_handler = note_interrupt, .sa_flags = SA_RESTART},
            NULL);
  return (ts_monitor){.struct_size = TS_MONITOR_SIZE, .user = p, .update = update};
}
