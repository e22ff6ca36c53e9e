/* Starts and stops a helper program, and exchanges frames with it under a deadline. */
#include "measure/process.h"

#include "base/clock.h"
#include "measure/child.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Loading LLVM from a cold disk takes seconds. */
enum { START_SECONDS = 60 };
enum { TITLE_BYTES = 200 };
static const double LINGER_SECONDS = 0.25;

/* Reads one helping of standard error, and returns whether there was any. */
static bool hear_last_words(process *p) {
  char heard[LAST_WORDS_BYTES / 2];
  ssize_t got = p->errors < 0 ? -1 : read(p->errors, heard, sizeof heard);
  if (got == 0) {
    close(p->errors);
    p->errors = -1;
  }
  if (got <= 0)
    return false;
  size_t had = strlen(p->last_words), room = sizeof p->last_words - 1 - (size_t)got;
  size_t kept = had < room ? had : room;
  memmove(p->last_words, p->last_words + had - kept, kept);
  for (ssize_t i = 0; i < got; i++)
    p->last_words[kept++] = (char)((unsigned char)heard[i] < ' ' ? ' ' : heard[i]);
  p->last_words[kept] = '\0';
  return true;
}

/* Gives the helper's wait status, or -1 if the host has taken it. */
static int stop(process *p) {
  int status = child_kill(p->pid);
  /* A descendant that left the group could write for ever. */
  for (int left = 1024; left > 0 && hear_last_words(p); left--)
    continue;
  close(p->channel);
  if (p->errors >= 0)
    close(p->errors);
  p->pid = 0;
  return status;
}

void process_stop(process *p) {
  if (p->pid)
    stop(p);
}

/* A launcher such as ssh or srun needs a moment to pass on the end of its runner, with its status,
 * and to give back what it holds. Its standard error closes when it is done. */
static void linger(process *p) {
  if (!p->command || !p->pid)
    return;
  shutdown(p->channel, SHUT_WR);
  for (double end = clock_seconds() + LINGER_SECONDS; p->errors >= 0 && clock_seconds() < end;)
    if (poll(&(struct pollfd){p->errors, POLLIN}, 1, (int)(1000 * CANCEL_SECONDS)) > 0)
      hear_last_words(p);
}

static void release(void *p) {
  linger(p);
  process_stop(p);
}

process *process_create(arena *a, const helper_options *options, const char *name) {
  process *p = NEW(a, process);
  *p = (process){.options = *options, .name = name, .title = name};
  if (options->directory)
    p->options.directory = arena_format(a, "%s", options->directory);
  arena_defer(a, release, p);
  return p;
}

process *process_of_command(arena *a, const char *command) {
  process *p = process_create(a, &(helper_options){0}, RUNNER_NAME);
  p->command = arena_format(a, "%s", command);
  /* The end of a long command tells it from its fellows better than the start does. */
  size_t length = strlen(command), shown = length < TITLE_BYTES ? length : TITLE_BYTES;
  p->title =
      arena_format(a, "the runner \"%s%s\"", shown < length ? "..." : "", command + length - shown);
  return p;
}

PRINTF_LIKE(3) static void give_up(process *p, ts_outcome fault, const char *format, ...) {
  process_stop(p);
  p->fault = fault;
  va_list arguments;
  va_start(arguments, format);
  error_set_list(&p->cause, TS_ERROR_HELPER, format, arguments);
  va_end(arguments);
}

static void report_death(process *p) {
  linger(p);
  int status = stop(p);
  /* These come from outside, as when memory runs short, and say nothing of the work. */
  bool was_ended = WTERMSIG(status) == SIGKILL || WTERMSIG(status) == SIGTERM;
  p->killed = was_ended || status < 0;
  if (status < 0)
    give_up(p, TS_CRASHED, "died");
  else if (WIFSIGNALED(status))
    give_up(p, was_ended ? TS_OUT_OF_RESOURCES : TS_CRASHED, "died of signal %d (%s)",
            WTERMSIG(status), strsignal(WTERMSIG(status)));
  else
    give_up(p, TS_CRASHED, "exited with status %d", WEXITSTATUS(status));
}

void process_cancel(process *p) {
  if (p->busy && !p->fault)
    give_up(p, TS_CANCELLED, "was cancelled");
}

/* ---- Waiting ---- */

static bool is_cancelled(process *p) {
  if (clock_seconds() < p->next_cancel_check)
    return false;
  p->next_cancel_check = clock_seconds() + CANCEL_SECONDS;
  return helper_cancelled(&p->options);
}

/* Waits a moment for any channel to have the events, and gives the index of a process that has them
 * or a fault, or else -1. `watched` has room for two entries for each process. */
static int await_briefly(process *const *list, int count, short events, struct pollfd *watched) {
  bool cancelled = is_cancelled(list[0]);
  struct pollfd *errors = watched + count;
  for (int i = 0; i < count; i++) {
    process *p = list[i];
    if (cancelled)
      process_cancel(p);
    watched[i] = (struct pollfd){p->busy && p->pid ? p->channel : -1, events};
    errors[i] = (struct pollfd){p->busy && p->pid ? p->errors : -1, POLLIN};
  }
  for (int i = 0; i < count; i++)
    if (list[i]->busy && list[i]->fault)
      return i;
  /* A host's timer may interrupt every wait, so the deadlines count even then. */
  (void)poll(watched, 2 * (nfds_t)count, (int)(1000 * CANCEL_SECONDS));
  for (int i = 0; i < count; i++) {
    if (errors[i].revents)
      hear_last_words(list[i]);
    if (watched[i].revents)
      return i;
    if (list[i]->busy && clock_seconds() > list[i]->deadline)
      give_up(list[i], TS_TIMED_OUT, "gave no answer in %.0f ms", 1000 * list[i]->allowed_seconds);
  }
  return -1;
}

int process_await_briefly(process *const *list, int count, struct pollfd *watched) {
  return await_briefly(list, count, POLLIN, watched);
}

int process_await_any(arena *a, process *const *list, int count) {
  struct pollfd *watched = NEW_ARRAY(a, struct pollfd, 2 * count);
  int ready = -1;
  while (ready < 0)
    ready = process_await_briefly(list, count, watched);
  return ready;
}

/* Sends the bytes for POLLOUT, and receives them for POLLIN. */
static void transfer(process *p, short events, char *bytes, size_t size) {
  struct pollfd watched[2];
  while (size && !p->fault) {
    ssize_t moved = events == POLLOUT ? send(p->channel, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL)
                                      : recv(p->channel, bytes, size, MSG_DONTWAIT);
    if (moved > 0) {
      bytes += moved;
      size -= (size_t)moved;
    } else if (moved < 0 && errno == EAGAIN) {
      await_briefly(&p, 1, events, watched);
    } else {
      report_death(p);
    }
  }
}

/* ---- Frames ---- */

void process_send(process *p, message kind, const void *payload, size_t size) {
  frame_header header = {FRAME_MAGIC, kind, size};
  transfer(p, POLLOUT, (char *)&header, sizeof header);
  transfer(p, POLLOUT, (char *)payload, size);
}

static frame_header receive_header(process *p, size_t most_bytes) {
  frame_header header = {0};
  transfer(p, POLLIN, (char *)&header, sizeof header);
  if (!p->fault && (header.magic != FRAME_MAGIC || header.size > most_bytes))
    give_up(p, TS_CRASHED, "talked nonsense: what it wrote is no frame");
  return header;
}

static void receive_payload(process *p, frame_header header, void *to) {
  transfer(p, POLLIN, to, header.size);
  if (!p->fault && answer_header(header.message, to, header.size).checksum != header.checksum)
    give_up(p, TS_CRASHED, "talked nonsense: a frame does not match its checksum");
}

void process_receive_data(process *p, void *to, size_t size) {
  frame_header header = receive_header(p, size);
  if (!p->fault && (header.message != MESSAGE_DATA || header.size != size))
    give_up(p, TS_CRASHED, "talked nonsense: it did not send the buffer that was due");
  receive_payload(p, header, to);
}

typedef struct parsing {
  frame_header header;
  const uint8_t *payload;
  frame_parser parse;
  void *data;
} parsing;

static void parse_frame(arena *a, void *data) {
  const parsing *frame = data;
  reader r = {a, "answer", frame->payload, frame->header.size};
  frame->parse(&r, (message)frame->header.message, frame->data);
}

void process_receive(arena *a, process *p, frame_parser parse, void *data) {
  frame_header header = receive_header(p, MAX_FRAME_BYTES);
  if (p->fault)
    return;
  uint8_t *payload = arena_alloc(a, header.size, 1);
  receive_payload(p, header, payload);
  ts_error error = {0};
  if (p->fault || !arena_try(a, parse_frame, &(parsing){header, payload, parse, data}, &error))
    return;
  if (error.status != TS_ERROR_FORMAT)
    arena_raise(a, &error);
  give_up(p, TS_CRASHED, "talked nonsense: %s", error.message);
}

/* ---- Exchanges ---- */

/* An idle helper says nothing, so one whose channel can be read has died or gone astray. */
bool process_is_sound(const process *p) {
  return p->pid && !p->busy &&
         (!p->greeted || poll(&(struct pollfd){p->channel, POLLIN}, 1, 0) <= 0);
}

void process_launch(arena *a, process *p) {
  if (process_is_sound(p))
    return;
  process_stop(p);
  p->busy = p->greeted = false;
  const char *shell[] = {"/bin/sh", "-c", p->command, NULL};
  const char *helper[] = {p->command ? NULL : helper_find(a, &p->options, p->name), NULL};
  p->pid = child_spawn(a, p->command ? shell : helper, &p->channel, &p->errors);
}

static void parse_hello(reader *r, message kind, void *data) {
  process *p = data;
  if (kind != MESSAGE_HELLO)
    frame_refuse(r, kind);
  uint32_t version = read_u32(r);
  const char *found = read_string(r);
  const char *wanted = arena_format(r->arena, "%s %s", p->name, TS_VERSION);
  if (version != PROTOCOL_VERSION || strcmp(found, wanted) != 0)
    give_up(p, TS_CRASHED, "is %s with protocol %u, and not %s with protocol %d", found, version,
            wanted, PROTOCOL_VERSION);
}

void process_hear_greeting(arena *a, process *p) {
  process_receive(a, p, parse_hello, p);
  p->greeted = true;
  process_allow(p, START_SECONDS);
}

static void open_exchange(process *p) {
  p->busy = true;
  p->fault = TS_MEASURED;
  p->killed = false;
  p->last_words[0] = '\0';
  process_allow(p, START_SECONDS);
}

void process_hail(arena *a, process *p) {
  process_stop(p);
  process_launch(a, p);
  open_exchange(p);
}

static void await_greeting(arena *a, process *p) {
  process_hear_greeting(a, p);
  if (p->killed) {
    process_hail(a, p);
    process_hear_greeting(a, p);
  }
  if (p->fault && p->fault != TS_CANCELLED)
    arena_fail(a, TS_ERROR_HELPER,
               "cannot use %s: %s; use the helper programs that were built with this library",
               helper_find(a, &p->options, p->name), process_end(a, p).message);
}

void process_begin(arena *a, process *p, double seconds) {
  /* A command's pool decides when it starts again. */
  if (!p->command)
    process_launch(a, p);
  open_exchange(p);
  if (!p->greeted)
    await_greeting(a, p);
  process_allow(p, seconds);
}

void process_allow(process *p, double seconds) {
  p->allowed_seconds = seconds;
  p->deadline = clock_seconds() + seconds;
}

ts_measurement process_end(arena *a, process *p) {
  p->busy = false;
  if (!p->fault)
    return measurement_of(TS_MEASURED, NULL);
  int length = (int)strlen(p->last_words);
  while (length && p->last_words[length - 1] == ' ')
    length--;
  return measurement_of(p->fault, arena_format(a, "%s %s%s%.*s", p->title, p->cause.message,
                                               length ? ": " : "", length, p->last_words));
}

bool process_should_repeat(process *p) {
  p->repeating = p->killed && !p->repeating;
  return p->repeating;
}
