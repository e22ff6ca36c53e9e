/* Offers the emulator through the calls of the CUDA Driver API. */
#include "emulator/emulator.h"
#include "emulator/maps.h"
#include "emulator/streams.h"

#include <stdio.h>
#include <stdlib.h>

enum { DEFAULT_BLOCK_BYTES = 48 << 10 };

struct CUfunc_st {
  const ptx_module *module;
  const ptx_kernel *kernel;
  _Atomic int block_bytes; /* that a launch may ask for */
};

struct CUmod_st {
  arena arena;
  const char *text;
  const ptx_module *ptx;
  struct CUfunc_st *functions;
};

static cuda_result emulated_init(unsigned flags) { return flags ? CUDA_INVALID_VALUE : CUDA_OK; }

static cuda_result emulated_error_text(cuda_result result, const char **text) {
  static const struct {
    cuda_result result;
    const char *text;
  } texts[] = {
      {CUDA_OK, "no error"},
      {CUDA_INVALID_VALUE, "invalid argument"},
      {CUDA_OUT_OF_MEMORY, "out of memory"},
      {CUDA_INVALID_CONTEXT, "invalid device context"},
      {CUDA_INVALID_PTX, "the emulator cannot read the PTX"},
      {CUDA_NOT_FOUND, "named symbol not found"},
      {CUDA_LAUNCH_FAILED, "the emulator found a fault in a kernel"},
  };
  *text = NULL;
  for (int n = 0; n < COUNT_OF(texts); n++)
    *text = texts[n].result == result ? texts[n].text : *text;
  return *text ? CUDA_OK : CUDA_INVALID_VALUE;
}

static cuda_result emulated_device_get(int *device, int ordinal) {
  *device = 0;
  return ordinal ? CUDA_INVALID_VALUE : CUDA_OK;
}

static cuda_result emulated_device_name(char *name, int size, int device) {
  if (device || size < 1)
    return CUDA_INVALID_VALUE;
  (void)snprintf(name, (size_t)size, "emulated H100");
  return CUDA_OK;
}

static cuda_result emulated_device_attribute(int *value, unsigned attribute, int device) {
  switch (device ? 0 : attribute) {
  case DEVICE_BLOCK_THREADS: *value = MOST_THREADS; break;
  case DEVICE_GRID_BLOCKS: *value = INT32_MAX; break;
  case DEVICE_CORES: *value = 132; break;
  case DEVICE_L2_BYTES: *value = 50 << 20; break;
  case DEVICE_MAJOR: *value = 9; break;
  case DEVICE_MINOR: *value = 0; break;
  case DEVICE_CORE_BYTES: *value = 228 << 10; break;
  case DEVICE_BLOCK_BYTES: *value = MOST_BLOCK_BYTES; break;
  default: return CUDA_INVALID_VALUE;
  }
  return CUDA_OK;
}

static cuda_result emulated_context_retain(cuda_context *context, int device) {
  if (device)
    return CUDA_INVALID_VALUE;
  device_retain();
  *context = primary_context();
  return CUDA_OK;
}

static cuda_result emulated_context_release(int device) {
  return device ? CUDA_INVALID_VALUE : device_release();
}

static cuda_result emulated_context_device(int *device) {
  *device = 0;
  return context_status() == CUDA_INVALID_CONTEXT ? CUDA_INVALID_CONTEXT : CUDA_OK;
}

static void read_module(arena *a, void *data) {
  cuda_module m = data;
  m->ptx = ptx_read(a, m->text);
  m->functions = NEW_ARRAY(a, struct CUfunc_st, m->ptx->kernel_count);
  for (int n = 0; n < m->ptx->kernel_count; n++)
    m->functions[n] = (struct CUfunc_st){m->ptx, &m->ptx->kernels[n], DEFAULT_BLOCK_BYTES};
}

static cuda_result emulated_module_unload(cuda_module module) {
  if (!module)
    return CUDA_INVALID_VALUE;
  arena_release(&module->arena);
  free(module);
  return CUDA_OK;
}

static void *option_value(unsigned option, unsigned count, const unsigned *options, void **values) {
  for (unsigned n = 0; n < count; n++)
    if (options[n] == option)
      return values[n];
  return NULL;
}

static cuda_result emulated_module_load(cuda_module *module, const void *ptx, unsigned count,
                                        unsigned *options, void **values) {
  if (context_status() != CUDA_OK)
    return context_status();
  cuda_module made = calloc(1, sizeof *made);
  if (!made)
    return CUDA_OUT_OF_MEMORY;
  made->text = ptx;
  ts_error error = {0};
  if (arena_try(&made->arena, read_module, made, &error) == TS_OK) {
    *module = made;
    return CUDA_OK;
  }
  emulated_module_unload(made);
  char *log = option_value(JIT_ERROR_LOG, count, options, values);
  if (log)
    (void)snprintf(log,
                   (unsigned)(uintptr_t)option_value(JIT_ERROR_LOG_BYTES, count, options, values),
                   "%s", error.message);
  return error.status == TS_ERROR_MEMORY ? CUDA_OUT_OF_MEMORY : CUDA_INVALID_PTX;
}

static cuda_result emulated_function_get(cuda_function *function, cuda_module module,
                                         const char *name) {
  const ptx_kernel *k = ptx_kernel_named(module->ptx, name);
  if (!k)
    return CUDA_NOT_FOUND;
  *function = &module->functions[k - module->ptx->kernels];
  return context_status();
}

/* Only ptxas knows how many registers a kernel needs. */
static cuda_result emulated_function_attribute(int *value, unsigned attribute, cuda_function f) {
  switch (attribute) {
  case FUNCTION_BLOCK_THREADS: *value = f->kernel->most_threads; break;
  case FUNCTION_STATIC_BYTES:
  case FUNCTION_REGISTERS: *value = 0; break;
  case FUNCTION_DYNAMIC_BYTES: *value = f->block_bytes; break;
  default: return CUDA_INVALID_VALUE;
  }
  return context_status();
}

static cuda_result emulated_function_set(cuda_function f, unsigned attribute, int value) {
  if (attribute != FUNCTION_DYNAMIC_BYTES || value < 0 || value > MOST_BLOCK_BYTES)
    return CUDA_INVALID_VALUE;
  f->block_bytes = value;
  return context_status();
}

static cuda_result emulated_memory_allocate(cuda_pointer *pointer, size_t bytes) {
  return context_status() == CUDA_OK ? device_allocate(pointer, bytes) : context_status();
}

static cuda_result emulated_memory_free(cuda_pointer pointer) {
  return context_status() == CUDA_OK ? device_free(pointer) : context_status();
}

static cuda_result emulated_copy(cuda_pointer to, cuda_pointer from, size_t bytes,
                                 cuda_stream stream) {
  return stream_submit(stream, &(work){WORK_COPY, .to = to, from, bytes});
}

static cuda_result emulated_fill(cuda_pointer to, unsigned char byte, size_t bytes,
                                 cuda_stream stream) {
  return stream_submit(stream, &(work){WORK_FILL, .to = to, .bytes = bytes, byte});
}

static cuda_result emulated_launch(cuda_function f, unsigned grid_x, unsigned grid_y,
                                   unsigned grid_z, unsigned block_x, unsigned block_y,
                                   unsigned block_z, unsigned dynamic_bytes, cuda_stream stream,
                                   void **arguments, void **extra) {
  char values[MOST_PARAMETER_BYTES] = {0};
  work w = {WORK_LAUNCH, {f->module, f->kernel, grid_x, block_x, dynamic_bytes, values}};
  if (grid_y != 1 || grid_z != 1 || block_y != 1 || block_z != 1 || extra ||
      dynamic_bytes > (unsigned)f->block_bytes || !launch_fits(&w.launch))
    return CUDA_INVALID_VALUE;
  launch_pack(f->kernel, arguments, values);
  return stream_submit(stream, &w);
}

static cuda_result emulated_map_encode(cuda_map *map, unsigned type, uint32_t rank, void *address,
                                       const uint64_t *extents, const uint64_t *strides,
                                       const uint32_t *box, const uint32_t *steps,
                                       unsigned interleave, unsigned swizzle, unsigned promotion,
                                       unsigned fill) {
  if (context_status() != CUDA_OK)
    return context_status();
  return tiled_map_encode(map, type, rank, address, extents, strides, box, steps, interleave,
                          swizzle, promotion, fill);
}

const cuda_driver *emulated_driver(void) {
#define EMULATED(name, ...) emulated_##name,
  static const cuda_driver driver = {CUDA_CALLS(EMULATED) CUDA_OPTIONAL_CALLS(EMULATED)};
  return &driver;
}
