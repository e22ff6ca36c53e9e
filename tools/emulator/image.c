/* Runs an image's phases on buffers of the host. */
#include "emulator/emulator.h"
#include "emulator/launch.h"
#include "emulator/maps.h"
#include "runtime/cuda/kernel.h"

/* It is aligned no better than it must be, and has room on both sides that is nobody's. */
static region isolated(arena *a, size_t bytes) {
  enum { MARGIN = 4096 };
  char *start = (char *)arena_alloc(a, bytes + 2 * MARGIN, 1) + MARGIN;
  start += (GPU_ALIGNMENT - (uintptr_t)start) % (2 * GPU_ALIGNMENT);
  return (region){memset(start, 0xff, bytes), bytes};
}

static void **argument_values(arena *a, const image *code, const region *regions) {
  static const cuda_driver encoder = {.map_encode = tiled_map_encode};
  int count = code->parameter_count + 1;
  cuda_pointer *pointers = NEW_ARRAY(a, cuda_pointer, count);
  for (int n = 0; n < count; n++)
    pointers[n] = (uintptr_t)regions[n].start;
  void **values = NEW_ARRAY(a, void *, count + code->map_count);
  for (int n = 0; n < count; n++)
    values[n] = &pointers[n];
  for (int n = 0; n < code->map_count; n++) {
    char *room = NEW_ARRAY(a, char, MAP_BYTES + CUDA_MAP_ALIGNMENT);
    values[count + n] = room + -(uintptr_t)room % CUDA_MAP_ALIGNMENT;
    if (gpu_map_encode(&encoder, &code->maps[n], pointers, values[count + n]) != CUDA_OK)
      arena_fail(a, TS_ERROR_INVALID, "the driver would refuse the kernel's tensor map %d", n);
  }
  return values;
}

static bool takes_arguments_of(const ptx_kernel *k, const image *code) {
  for (int n = 0; n < k->parameter_count; n++)
    if (k->parameters[n].bytes != (n > code->parameter_count ? MAP_BYTES : sizeof(cuda_pointer)))
      return false;
  return k->parameter_count == code->parameter_count + 1 + code->map_count;
}

static void run_phase(arena *a, launch l, const image *code, int number) {
  const image_phase *p = &code->phases[number];
  const char *name = arena_format(a, "phase%d", number);
  l.kernel = ptx_kernel_named(l.module, name);
  l.blocks = p->tasks > INT32_MAX ? 0 : (uint32_t)p->tasks;
  l.threads = p->threads;
  l.block_bytes = p->block_bytes;
  if (!l.kernel || !takes_arguments_of(l.kernel, code))
    arena_fail(a, TS_ERROR_INVALID,
               "the PTX has no kernel %s with %d parameters and %d tensor maps", name,
               l.region_count, code->map_count);
  if (!launch_fits(&l))
    arena_fail(a, TS_ERROR_INVALID, "%s cannot start with %lld blocks of %u threads and %u bytes",
               name, (long long)p->tasks, l.threads, l.block_bytes);
  char *arguments = NEW_ARRAY(a, char, MOST_PARAMETER_BYTES);
  launch_pack(l.kernel, argument_values(a, code, l.regions), arguments);
  l.arguments = arguments;
  launch_run(a, &l);
}

void emulate_image(arena *a, const image *code, const host_buffer *parameters) {
  arena *own = arena_child(a), *of_phase = arena_child(own);
  int count = code->parameter_count;
  region *regions = NEW_ARRAY(own, region, count + 1);
  for (int n = 0; n <= count; n++) {
    regions[n] = isolated(own, n < count ? parameters[n].bytes : (size_t)code->shared_bytes);
    if (n < count && parameters[n].bytes)
      memcpy(regions[n].start, parameters[n].data, parameters[n].bytes);
  }
  launch l = {ptx_read(own, (const char *)code->code), .regions = regions, count + 1};
  for (int n = 0; n < code->phase_count; n++) {
    if (code->phases[n].tasks)
      run_phase(of_phase, l, code, n);
    arena_release(of_phase);
  }
  for (int n = 0; n < count; n++)
    if (parameters[n].bytes)
      memcpy(parameters[n].data, regions[n].start, parameters[n].bytes);
  arena_release(own);
}
