/* A helper program as a child process, which is replaced when it dies, hangs or talks nonsense.
 *
 * An exchange is process_begin, any sends and receives, and process_end. Its first fault kills the
 * helper and makes the rest of the exchange do nothing, so that it is checked once, at the end. */
#pragma once

#include "measure/helper.h"
#include "measure/protocol.h"

#include <poll.h>
#include <sys/types.h>

enum { LAST_WORDS_BYTES = 600 };

typedef struct process {
  helper_options options;
  const char *name;
  const char *command; /* for /bin/sh, or null for the helper program of that name */
  const char *title;   /* in messages */
  pid_t pid;           /* 0 while there is none */
  int channel, errors; /* its standard input and output; its standard error, or -1 once closed */
  bool greeted;
  bool busy;      /* in an exchange */
  bool killed;    /* in the last one, and perhaps from outside */
  bool repeating; /* that one is a second try */
  double allowed_seconds, deadline, next_cancel_check;
  ts_outcome fault; /* TS_MEASURED for none */
  ts_error cause;
  char last_words[LAST_WORDS_BYTES]; /* the end of what it wrote on standard error */
} process;

/* It starts when it is first needed, and ends with the arena. */
process *process_create(arena *a, const helper_options *options, const char *name);
/* The same for a runner that a shell command starts. */
process *process_of_command(arena *a, const char *command);

/* Whether it is idle, and has neither died nor spoken out of turn. */
bool process_is_sound(const process *p);
/* Starts the helper unless a sound one is idle, and does not wait for it. */
void process_launch(arena *a, process *p);
/* Kills and reaps it. */
void process_stop(process *p);

/* Starts it anew, and begins an exchange whose first frame process_hear_greeting must take. That is
 * for one whose start may be slow or may fail. */
void process_hail(arena *a, process *p);
void process_hear_greeting(arena *a, process *p);

/* Fails with TS_ERROR_HELPER if the helper cannot start, or is of another version. */
void process_begin(arena *a, process *p, double seconds);
/* Moves the deadline to that long from now. */
void process_allow(process *p, double seconds);
void process_send(process *p, message kind, const void *payload, size_t size);
/* `parse` gets the next frame, which lives in `a`. If it fails with TS_ERROR_FORMAT, that is a
 * fault of the helper's. */
typedef void (*frame_parser)(reader *r, message kind, void *data);
void process_receive(arena *a, process *p, frame_parser parse, void *data);
/* Receives a DATA frame of just this size. */
void process_receive_data(process *p, void *to, size_t size);
/* Makes TS_CANCELLED the fault of the exchange, if there is one under way. */
void process_cancel(process *p);
/* Gives TS_MEASURED, or the fault with its message. */
ts_measurement process_end(arena *a, process *p);
/* Whether to make the exchange that has just ended once more, because the helper was killed. That
 * says nothing of the work, unless it happens twice. Ask once after each exchange. */
bool process_should_repeat(process *p);

/* Waits until one of the processes that are in an exchange has an answer or a fault, and gives its
 * index. There must be one. A cancellation is a fault of them all. */
int process_await_any(arena *a, process *const *list, int count);
/* The same for a moment, after which it gives -1. `watched` has room for two for each process. */
int process_await_briefly(process *const *list, int count, struct pollfd *watched);
