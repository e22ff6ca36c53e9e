/* A compiler that misbehaves in the way that a request's trace names. */
#include "measure/compile_request.h"
#include "serve/serve.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void send_image(arena *a, const char *code) {
  writer w = {.arena = a};
  write_f64(&w, 1);
  image_write(&w, &(image){.code = (const uint8_t *)code, .code_size = strlen(code) + 1});
  serve_send(MESSAGE_IMAGE, w.data, w.size);
}

static void handle(reader *request, message kind, void *unused) {
  (void)kind;
  (void)unused;
  const char *given = compile_request_read(request).trace, *trace = given ? given : "";
  if (strcmp(trace, "abort") == 0) {
    for (int i = 0; i < 20000; i++)
      (void)fputs("more than a pipe holds\n", stderr);
    (void)fputs("cannot select\n", stderr);
    abort();
  }
  if (strcmp(trace, "killed") == 0)
    (void)raise(SIGKILL);
  if (strcmp(trace, "orphan") == 0)
    serve_send(MESSAGE_DATA, NULL, 0);
  while (strcmp(trace, "hang") == 0 || strcmp(trace, "orphan") == 0)
    pause();
  if (strcmp(trace, "garbage") == 0)
    (void)dprintf(STDOUT_FILENO, "a stray line of debugging output\n");
  else if (strcmp(trace, "truncated") == 0)
    serve_send(MESSAGE_IMAGE, "abc", 3);
  else
    send_image(request->arena, arena_format(request->arena, "%s %d", trace, getpid()));
}

int main(void) { return serve(COMPILER_NAME, handle, NULL); }
