/* One call from ONNX Runtime: its memory, its log, and its way out when something fails.
 *
 * A failure returns straight to scope_try. It is raised only once the failing call has returned, so
 * it never jumps across a frame of ONNX Runtime or of tensorsched. */
#pragma once

#include <onnxruntime_c_api.h>
#include <setjmp.h>
#include <tensorsched/tensorsched.h>

#define PROVIDER_NAME "TensorschedExecutionProvider"
/* The oldest interface that has all that a plugin needs. */
enum { INTERFACE_VERSION = 23 };

typedef struct engine {
  const OrtApi *api;
  bool tells_scalars; /* from tensors whose rank is unknown */
  bool numbers_parts; /* across graphs; else the parts of two graphs clash, and fail the session */
  const OrtLogger *logger;
} engine;

/* Starts as {engine}. */
typedef struct scope {
  const engine *engine;
  struct holding *holdings;
  jmp_buf *exit;
  OrtStatus *failure;
} scope;

/* Null if the body succeeds. What it allocated stays until the scope is released. */
OrtStatus *scope_try(scope *s, void (*body)(scope *s, void *data), void *data);
void scope_release(scope *s);
/* The same in a scope that ends with the body. */
OrtStatus *scope_run(const engine *e, void (*body)(scope *s, void *data), void *data);

__attribute__((format(printf, 3, 4))) _Noreturn void fail(scope *s, OrtErrorCode code,
                                                          const char *format, ...);
/* Fails with the status, unless that is null. */
void require(scope *s, OrtStatus *status);
/* Fails with the error, unless the status is TS_OK. */
void require_ours(scope *s, ts_status status, const ts_error *error);
#define ORT(s, function, ...) require(s, (s)->engine->api->function(__VA_ARGS__))
/* Tells whether a call succeeded, and releases its status. */
bool succeeded(const engine *e, OrtStatus *status);

/* Zeroed, and never null. */
__attribute__((returns_nonnull)) void *allocate(scope *s, size_t count, size_t size);
#define NEW(s, type, count) ((type *)allocate(s, count, sizeof(type)))
__attribute__((format(printf, 2, 3))) char *format(scope *s, const char *format, ...);
/* Has scope_release call release(object). If that cannot be arranged, calls it now and fails. */
void defer(scope *s, void (*release)(void *object), void *object);

__attribute__((format(printf, 3, 4))) void say(const engine *e, OrtLoggingLevel level,
                                               const char *format, ...);
