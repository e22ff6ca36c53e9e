/* A libcuda.so.1 that passes every call to the emulator, counts it, and fails where it is told to.
 */
#include "runtime/fake_cuda.h"

#include "emulator/emulator.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Every parameter is an integer or a pointer, and so travels as a word. */
typedef uintptr_t word;
#define WORDS                                                                                      \
  word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, word l
typedef cuda_result (*any_call)(WORDS);

fake_state fake_cuda;
static FILE *log_file;

__attribute__((constructor)) static void read_environment(void) {
  const char *fails = getenv("FAKE_CUDA_FAILS"), *device = getenv("FAKE_CUDA_DEVICE");
  const char *path = getenv("FAKE_CUDA_LOG");
  char *next;
  if (fails) {
    int length = (int)strcspn(fails, " ");
    (void)snprintf(fake_cuda.watched, sizeof fake_cuda.watched, "%.*s", length, fails);
    fake_cuda.failure = (cuda_result)strtol(fails + length, &next, 10);
    fake_cuda.failing_call = (int)strtol(next, NULL, 10);
  }
  if (device) {
    fake_cuda.device.which = (unsigned)strtol(device, &next, 10);
    fake_cuda.device.value = (int)strtol(next, NULL, 10);
  }
  if (path && (log_file = fopen(path, "a")))
    (void)setvbuf(log_file, NULL, _IOLBF, 0);
}

static bool has_any(const char *symbol, const char *const *parts) {
  while (*parts && !strstr(symbol, *parts))
    parts++;
  return *parts;
}

static bool creates(const char *symbol) {
  return has_any(symbol, (const char *[]){"Create", "Alloc", "Load", "Retain", "EndCapture",
                                          "Instantiate", NULL});
}

static bool destroys(const char *symbol) {
  return has_any(symbol, (const char *[]){"Destroy", "Free", "Unload", "Release", NULL});
}

static void override(const fake_attribute *attribute, const word *arguments) {
  if (attribute->value && attribute->which == (unsigned)arguments[1])
    *(int *)arguments[0] = attribute->value;
}

static void note_success(const char *symbol, const word *w) {
  fake_cuda.held += creates(symbol);
  fake_cuda.creations += creates(symbol);
  fake_cuda.waits += !strcmp(symbol, "cuStreamSynchronize");
  if (!strcmp(symbol, "cuDeviceGetAttribute"))
    override(&fake_cuda.device, w);
  if (!strcmp(symbol, "cuFuncGetAttribute"))
    override(&fake_cuda.function, w);
  if (strstr(symbol, "Launch"))
    fake_cuda.stream = (cuda_stream)w[strstr(symbol, "Graph") ? 1 : 8];
}

static cuda_result pass(const char *symbol, size_t offset, const word *w) {
  if (log_file)
    (void)fprintf(log_file, "%s %zu %zu %zu\n", symbol, w[0], w[1], w[2]);
  bool counts = !*fake_cuda.watched || !strcmp(symbol, fake_cuda.watched);
  bool fails = counts && ++fake_cuda.calls == fake_cuda.failing_call;
  fake_cuda.held -= destroys(symbol);
  if (fails)
    fake_cuda.failed = symbol;
  if (fails && !destroys(symbol))
    return fake_cuda.failure;
  any_call call;
  memcpy(&call, (const char *)emulated_driver() + offset, sizeof call);
  cuda_result result =
      call(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11]);
  if (result == CUDA_OK)
    note_success(symbol, w);
  return fails ? fake_cuda.failure : result;
}

#define DEFINE(name, symbol, ...)                                                                  \
  cuda_result symbol(WORDS);                                                                       \
  cuda_result symbol(WORDS) {                                                                      \
    return pass(#symbol, offsetof(cuda_driver, name),                                              \
                (word[]){a, b, c, d, e, f, g, h, i, j, k, l});                                     \
  }
CUDA_CALLS(DEFINE)
#ifndef ONLY_CUDA_11
CUDA_OPTIONAL_CALLS(DEFINE)
#endif
