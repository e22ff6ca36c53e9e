/* Loads the machine's CUDA driver, and turns the results of its calls into errors. */
#include "runtime/cuda/library.h"

#include <dlfcn.h>
#include <string.h>

#define CUDA_SYMBOL(name, symbol, ...) {#symbol, offsetof(cuda_driver, name)},
#define OPTIONAL_SYMBOL(name, symbol, ...) {#symbol, offsetof(cuda_driver, name), true},
static const struct {
  const char *name;
  size_t offset;
  bool is_optional;
} symbols[] = {CUDA_CALLS(CUDA_SYMBOL) CUDA_OPTIONAL_CALLS(OPTIONAL_SYMBOL)};

const cuda_driver *cuda_load(arena *a) {
  cuda_driver *driver = NEW(a, cuda_driver);
  /* It is never closed: the driver starts threads, and the host may be using it too. */
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library)
    arena_fail(a, TS_ERROR_UNSUPPORTED, "this machine has no CUDA driver (%s); " WITHOUT_GPU,
               dlerror());
  for (int i = 0; i < COUNT_OF(symbols); i++) {
    void *address = dlsym(library, symbols[i].name);
    if (!address && !symbols[i].is_optional)
      arena_fail(a, TS_ERROR_UNSUPPORTED, "the CUDA driver lacks %s; install a newer one",
                 symbols[i].name);
    memcpy((char *)driver + symbols[i].offset, &address, sizeof address);
  }
  return driver;
}

static ts_status status_of(cuda_result result) {
  switch (result) {
  case CUDA_OUT_OF_MEMORY: return TS_ERROR_MEMORY;
  case CUDA_OUT_OF_RESOURCES: return TS_ERROR_LIMIT;
  case CUDA_INVALID_PTX: return TS_ERROR_FORMAT;
  case CUDA_UNSUPPORTED_PTX: return TS_ERROR_UNSUPPORTED;
  default: return TS_ERROR_DEVICE;
  }
}

void cuda_check(arena *a, const cuda_driver *driver, cuda_result result, const char *action) {
  if (result == CUDA_OK)
    return;
  const char *reason = NULL;
  if (driver->error_text(result, &reason) != CUDA_OK || !reason)
    reason = "the driver gives no reason";
  arena_fail(a, status_of(result), "cannot %s: %s (CUDA error %u)", action, reason, result);
}
