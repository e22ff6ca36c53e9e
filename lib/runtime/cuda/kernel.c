/* Compiles an image for a GPU, checks it against the GPU's limits, and launches it. */
#include "runtime/cuda/kernel.h"

#include "base/integer.h"

#include <inttypes.h>

static void require(arena *a, int64_t needed, int64_t most, const char *what) {
  if (needed > most)
    arena_fail(a, TS_ERROR_LIMIT,
               "the kernel needs %" PRId64 " %s, and this GPU allows %" PRId64
               "; tune it for this GPU",
               needed, what, most);
}

static void check_shape(arena *a, const gpu *g, const image_phase *phase) {
  if (phase->tasks && !phase->threads)
    arena_fail(a, TS_ERROR_FORMAT, "the kernel has blocks of no threads");
  require(a, phase->tasks, g->grid_blocks, "blocks in a grid");
  require(a, phase->threads, g->block_threads, "threads in a block");
}

static void check_arguments(arena *a, const gpu *g, const image *i) {
  int64_t pointer_bytes = (i->parameter_count + (int64_t)1) * (int64_t)sizeof(cuda_pointer);
  require(a, round_up(pointer_bytes, MAP_ALIGNMENT) + (int64_t)i->map_count * MAP_BYTES,
          ARGUMENT_BYTES, "bytes of arguments");
  if (i->map_count && !g->driver->map_encode)
    arena_fail(a, TS_ERROR_UNSUPPORTED,
               "the kernel uses the copy engine, and the driver has no cuTensorMapEncodeTiled; "
               "install a newer one, or tune for cuda-sm90");
}

static int attribute(arena *a, const gpu *g, cuda_function function, unsigned which) {
  int value = 0;
  GPU_CALL(a, g, "read a kernel's needs", function_attribute, &value, which, function);
  return value;
}

static cuda_function load_phase(arena *a, const gpu *g, cuda_module module, int index,
                                const image_phase *phase) {
  cuda_function f;
  const char *name = arena_format(a, "phase%d", index);
  GPU_CALL(a, g, arena_format(a, "find %s in the PTX", name), function_get, &f, module, name);
  require(a, phase->threads, attribute(a, g, f, FUNCTION_BLOCK_THREADS),
          arena_format(a, "threads of %d registers in a block",
                       attribute(a, g, f, FUNCTION_REGISTERS)));
  require(a, (int64_t)phase->block_bytes + attribute(a, g, f, FUNCTION_STATIC_BYTES),
          g->device.cache_bytes[BLOCK_MEMORY], "bytes of shared memory in a block");
  /* Without this, a block gets at most 48 KiB. */
  GPU_CALL(a, g, "reserve a kernel's shared memory", function_set, f, FUNCTION_DYNAMIC_BYTES,
           (int)phase->block_bytes);
  return f;
}

gpu_kernel gpu_kernel_load(arena *a, const gpu *g, const image *i) {
  if (!i->code_size || i->code[i->code_size - 1])
    arena_fail(a, TS_ERROR_FORMAT, "the kernel's code is not PTX");
  check_arguments(a, g, i);
  for (int p = 0; p < i->phase_count; p++)
    check_shape(a, g, &i->phases[p]);
  cuda_module module = gpu_compile(a, g, (const char *)i->code);
  cuda_function *phases = NEW_ARRAY(a, cuda_function, i->phase_count);
  for (int p = 0; p < i->phase_count; p++)
    if (i->phases[p].tasks)
      phases[p] = load_phase(a, g, module, p, &i->phases[p]);
  return (gpu_kernel){g, i, phases};
}

cuda_result gpu_map_encode(const cuda_driver *driver, const tensor_map *m,
                           const cuda_pointer *pointers, void *to) {
  static const uint32_t steps[MAP_RANK] = {1, 1, 1};
  return driver->map_encode(to, m->element_bytes == 2 ? ENCODE_16_BITS : ENCODE_32_BITS, MAP_RANK,
                            (void *)(pointers[m->source] + m->offset), m->extents, m->strides + 1,
                            m->box, steps, ENCODE_NOT_INTERLEAVED, ENCODE_SWIZZLE_128,
                            ENCODE_FETCH_128, ENCODE_ZEROS_OUTSIDE);
}

void gpu_kernel_launch(arena *a, const gpu_kernel *k, cuda_pointer *pointers, cuda_stream stream) {
  void *arguments[MAX_GPU_PARAMETERS + 1];
  for (int p = 0; p <= k->image->parameter_count; p++)
    arguments[p] = &pointers[p];
  _Alignas(CUDA_MAP_ALIGNMENT) char maps[ARGUMENT_BYTES / MAP_BYTES][MAP_BYTES];
  for (int n = 0; n < k->image->map_count; n++) {
    cuda_check(a, k->gpu->driver,
               gpu_map_encode(k->gpu->driver, &k->image->maps[n], pointers, maps[n]),
               "describe a tensor to the copy engine");
    arguments[k->image->parameter_count + 1 + n] = maps[n];
  }
  for (int p = 0; p < k->image->phase_count; p++) {
    const image_phase *phase = &k->image->phases[p];
    if (phase->tasks)
      GPU_CALL(a, k->gpu, "launch a kernel", launch, k->phases[p], (unsigned)phase->tasks, 1, 1,
               phase->threads, 1, 1, phase->block_bytes, stream, arguments, NULL);
  }
}
