/* Watches a tuning: prints its progress, keeps its trials, and stops it on Ctrl-C or SIGTERM. */
#include "progress.h"

#include "base/clock.h"
#include "interrupts.h"
#include "measure/protocol.h"

#include <inttypes.h>
#include <stdio.h>

enum { SECONDS_BETWEEN_LINES = 2 };

typedef struct sighting {
  progress *progress;
  const ts_progress *now;
} sighting;

static void keep_trial(arena *a, void *data) {
  const sighting *s = data;
  const ts_measurement *m = s->now->measurement;
  trial_note note = {arena_format(a, "%s", s->now->kernel_name), m->outcome,
                     clock_seconds() - s->progress->began, .cost_seconds = s->now->trial_seconds};
  note.run_seconds = measurement_seconds(a, m);
  PUSH(a, s->progress->trials, s->progress->trial_count, note);
}

static void print_line(const ts_progress *now) {
  fprintf(stderr, "%5.1f s: ", now->seconds);
  if (now->trials)
    fprintf(stderr, "%" PRIu64 " trials of %u kernels", now->trials, now->kernel_count);
  else
    fprintf(stderr, "checking the starts of %u kernels", now->kernel_count);
  if (now->best_seconds > 0)
    fprintf(stderr, ", best %.4g ms", now->best_seconds * 1e3);
  fputc('\n', stderr);
}

static int32_t update(void *user, const ts_progress *now) {
  progress *p = user;
  if (now->notice) {
    fprintf(stderr, "warning: %s\n", now->notice);
  } else if (now->measurement && now->trials > p->trials_seen) {
    /* A failure must not jump across the library, and costs only one note. */
    arena_try(p->arena, keep_trial, &(sighting){p, now}, NULL);
  } else if (now->measurement && now->measurement->message) {
    fprintf(stderr, "warning: kernel \"%s\": %s\n", now->kernel_name, now->measurement->message);
  }
  p->trials_seen = now->trials;
  if (now->seconds >= p->printed_at + SECONDS_BETWEEN_LINES) {
    p->printed_at = now->seconds;
    print_line(now);
  }
  return was_interrupted();
}

ts_monitor progress_watch(arena *a, progress *p) {
  p->arena = a;
  catch_interrupts(a);
  return (ts_monitor){.struct_size = TS_MONITOR_SIZE, .user = p, .update = update};
}
