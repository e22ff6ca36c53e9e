/* One call from ONNX Runtime: its memory, its log, and its way out when something fails. */
#include "scope.h"

#include <stdarg.h>
#include <stdio.h>

enum { MESSAGE_BYTES = 2048 };

typedef struct holding {
  struct holding *next;
  void (*release)(void *object);
  void *object;
} holding;

OrtStatus *scope_try(scope *s, void (*body)(scope *s, void *data), void *data) {
  jmp_buf exit;
  s->exit = &exit;
  s->failure = NULL;
  if (!setjmp(exit))
    body(s, data);
  s->exit = NULL;
  return s->failure;
}

void scope_release(scope *s) {
  for (holding *h; (h = s->holdings); free(h)) {
    s->holdings = h->next;
    h->release(h->object);
  }
}

OrtStatus *scope_run(const engine *e, void (*body)(scope *s, void *data), void *data) {
  scope s = {e};
  OrtStatus *status = scope_try(&s, body, data);
  scope_release(&s);
  return status;
}

static _Noreturn void leave(scope *s, OrtStatus *status) {
  s->failure = status;
  longjmp(*s->exit, 1);
}

void fail(scope *s, OrtErrorCode code, const char *format, ...) {
  char message[MESSAGE_BYTES] = "tensorsched: ";
  size_t used = strlen(message);
  va_list list;
  va_start(list, format);
  vsnprintf(message + used, sizeof message - used, format, list);
  va_end(list);
  leave(s, s->engine->api->CreateStatus(code, message));
}

void require(scope *s, OrtStatus *status) {
  if (status)
    leave(s, status);
}

void require_ours(scope *s, ts_status status, const ts_error *error) {
  if (status != TS_OK)
    fail(s, status == TS_ERROR_INVALID ? ORT_INVALID_ARGUMENT : ORT_EP_FAIL, "%s", error->message);
}

bool succeeded(const engine *e, OrtStatus *status) {
  if (status)
    e->api->ReleaseStatus(status);
  return !status;
}

void defer(scope *s, void (*release)(void *object), void *object) {
  holding *h = malloc(sizeof *h);
  if (!h) {
    release(object);
    fail(s, ORT_FAIL, "out of memory");
  }
  *h = (holding){s->holdings, release, object};
  s->holdings = h;
}

void *allocate(scope *s, size_t count, size_t size) {
  void *memory = calloc(count ? count : 1, size);
  if (!memory)
    fail(s, ORT_FAIL, "out of memory");
  defer(s, free, memory);
  return memory;
}

char *format(scope *s, const char *format, ...) {
  char *text;
  va_list list;
  va_start(list, format);
  int length = vasprintf(&text, format, list);
  va_end(list);
  if (length < 0)
    fail(s, ORT_FAIL, "out of memory");
  defer(s, free, text);
  return text;
}

void say(const engine *e, OrtLoggingLevel level, const char *format, ...) {
  char message[MESSAGE_BYTES];
  va_list list;
  va_start(list, format);
  vsnprintf(message, sizeof message, format, list);
  va_end(list);
  succeeded(e, e->api->Logger_LogMessage(e->logger, level, message, "tensorsched", 0, "plugin"));
}
