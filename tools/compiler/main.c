/* The compiler program, which keeps LLVM and its failures out of the process that tunes. */
#include "base/clock.h"
#include "codegen/codegen.h"
#include "measure/compile_request.h"
#include "serve/serve.h"

static void compile(arena *a, void *request) {
  double start = clock_seconds();
  compile_request job = compile_request_read(request);
  image compiled = compile_trace(a, job.program, job.trace, &job.target, job.trimming);
  writer w = {.arena = a};
  write_f64(&w, clock_seconds() - start);
  image_write(&w, &compiled);
  serve_send(MESSAGE_IMAGE, w.data, w.size);
}

static void send_text(arena *a, const char *text) {
  writer w = {.arena = a};
  write_string(&w, text);
  serve_send(MESSAGE_TEXT, w.data, w.size);
}

static void disassemble(arena *a, void *request) {
  target t = target_read(request);
  image compiled = image_read(request);
  send_text(a, disassemble_image(a, &compiled, &t));
}

static void handle(reader *request, message kind, void *unused) {
  (void)unused;
  arena *a = request->arena;
  if (kind == MESSAGE_VERSION) {
    send_text(a, generator_version(a));
    return;
  }
  if (kind != MESSAGE_COMPILE && kind != MESSAGE_DISASSEMBLE)
    frame_refuse(request, kind);
  ts_error error = {0};
  if (arena_try(a, kind == MESSAGE_COMPILE ? compile : disassemble, request, &error) != TS_OK)
    serve_refuse(a, error.message);
}

int main(void) {
  serve_keep_freed_memory();
  return serve(COMPILER_NAME, handle, NULL);
}
