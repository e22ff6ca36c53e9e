/* Runs an image's phases on buffers of the host. */
#include "emulator/emulator.h"
#include "emulator/launch.h"

/* It is aligned no better than it must be, and has room on both sides that is nobody's. */
static region isolated(arena *a, size_t bytes) {
  enum { MARGIN = 4096 };
  char *start = (char *)arena_alloc(a, bytes + 2 * MARGIN, 1) + MARGIN;
  start += (GPU_ALIGNMENT - (uintptr_t)start) % (2 * GPU_ALIGNMENT);
  return (region){memset(start, 0xff, bytes), bytes};
}

static void run_phase(arena *a, launch l, const image *code, int number) {
  const image_phase *p = &code->phases[number];
  const char *name = arena_format(a, "phase%d", number);
  l.kernel = ptx_kernel_named(l.module, name);
  l.blocks = p->tasks > INT32_MAX ? 0 : (uint32_t)p->tasks;
  l.threads = p->threads;
  l.block_bytes = p->block_bytes;
  if (!l.kernel || l.kernel->parameter_count != l.region_count)
    arena_fail(a, TS_ERROR_INVALID, "the PTX has no kernel %s with %d parameters", name,
               l.region_count);
  if (!launch_fits(&l))
    arena_fail(a, TS_ERROR_LIMIT, "%s cannot start with %lld blocks of %u threads and %u bytes",
               name, (long long)p->tasks, l.threads, l.block_bytes);
  launch_run(a, &l);
}

void emulate_image(arena *a, const image *code, const host_buffer *parameters) {
  arena *own = arena_child(a), *of_phase = arena_child(own);
  int count = code->parameter_count;
  region *regions = NEW_ARRAY(own, region, count + 1);
  uint64_t *arguments = NEW_ARRAY(own, uint64_t, count + 1);
  for (int n = 0; n <= count; n++) {
    regions[n] = isolated(own, n < count ? parameters[n].bytes : (size_t)code->shared_bytes);
    arguments[n] = (uintptr_t)regions[n].start;
    if (n < count && parameters[n].bytes)
      memcpy(regions[n].start, parameters[n].data, parameters[n].bytes);
  }
  launch l = {ptx_read(own, (const char *)code->code), .arguments = arguments, regions, count + 1};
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
