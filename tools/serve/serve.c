/* The helper programs' side of the protocol, on standard input and output. */
#include "serve/serve.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

static void write_all(const char *bytes, size_t size) {
  while (size) {
    ssize_t written = TEMP_FAILURE_RETRY(write(STDOUT_FILENO, bytes, size));
    if (written <= 0)
      _exit(EXIT_FAILURE);
    bytes += written;
    size -= (size_t)written;
  }
}

void serve_send(message kind, const void *payload, size_t size) {
  frame_header header = answer_header(kind, payload, size);
  write_all((const char *)&header, sizeof header);
  write_all(payload, size);
}

void serve_refuse(arena *a, const char *reason) {
  writer w = {.arena = a};
  write_string(&w, reason);
  serve_send(MESSAGE_REFUSAL, w.data, w.size);
}

/* Returns false if the input ends first. */
static bool read_all(char *bytes, size_t size) {
  while (size) {
    ssize_t got = TEMP_FAILURE_RETRY(read(STDIN_FILENO, bytes, size));
    if (got <= 0)
      return false;
    bytes += got;
    size -= (size_t)got;
  }
  return true;
}

void serve_receive_data(arena *a, void *to, size_t size) {
  frame_header header;
  if (!read_all((char *)&header, sizeof header) || header.magic != FRAME_MAGIC ||
      header.message != MESSAGE_DATA || header.size != size || !read_all(to, size))
    arena_fail(a, TS_ERROR_FORMAT, "a buffer of %zu bytes was due, and did not come", size);
}

typedef struct server {
  const char *name;
  request_handler handle;
  void *data;
  frame_header header; /* of the request at hand */
} server;

/* Unlike a parent-death signal, this works through ssh, and survives the end of the thread that
 * started the helper. */
static void *exit_on_hangup(void *unused) {
  (void)unused;
  TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, -1));
  _exit(EXIT_SUCCESS);
}

static void start(arena *a, void *data) {
  const server *s = data;
  if (isatty(STDIN_FILENO))
    arena_fail(a, TS_ERROR_INVALID, "%s is for tensorsched to start; see tensorsched --help",
               s->name);
  /* Crashes are routine here, and a core dump of each would fill the disk. */
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  pthread_t watcher;
  if (pthread_create(&watcher, NULL, exit_on_hangup, NULL) != 0)
    arena_fail(a, TS_ERROR_MEMORY, "cannot start a thread");
  pthread_detach(watcher);
  writer w = {.arena = a};
  write_u32(&w, PROTOCOL_VERSION);
  write_string(&w, arena_format(a, "%s %s", s->name, TS_VERSION));
  serve_send(MESSAGE_HELLO, w.data, w.size);
}

static void answer(arena *a, void *data) {
  const server *s = data;
  if (s->header.magic != FRAME_MAGIC || s->header.size > MAX_FRAME_BYTES)
    arena_fail(a, TS_ERROR_FORMAT, "the request is no frame, or has over %d bytes",
               MAX_FRAME_BYTES);
  uint8_t *payload = arena_alloc(a, s->header.size, 1);
  if (!read_all((char *)payload, s->header.size))
    arena_fail(a, TS_ERROR_FORMAT, "the request is truncated");
  s->handle(&(reader){a, "request", payload, s->header.size}, (message)s->header.message, s->data);
}

void serve_keep_freed_memory(void) {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
}

int serve(const char *name, request_handler handle, void *data) {
  server s = {name, handle, data};
  arena a = {0};
  ts_error error = {0};
  ts_status status = arena_try(&a, start, &s, &error);
  while (status == TS_OK && read_all((char *)&s.header, sizeof s.header)) {
    status = arena_try(&a, answer, &s, &error);
    arena_release(&a);
  }
  arena_release(&a);
  if (status != TS_OK)
    (void)fprintf(stderr, "%s\n", error.message);
  return status == TS_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
