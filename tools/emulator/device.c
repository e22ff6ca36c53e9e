/* The emulated device's memory, its fault, and the work that it does. */
#include "emulator/device.h"

#include "emulator/emulator.h"

#include <pthread.h>
#include <stdlib.h>

/* An allocation has a margin on both sides, so that a near miss does not land in another. */
enum { ALIGNMENT = 256, MARGIN = 4096 };
#define MOST_BYTES ((size_t)80 << 30)

/* The Driver API's calls name no device, so there is only this one. */
static struct {
  pthread_mutex_t lock;
  _Atomic int users;
  _Atomic bool has_fault;
  ts_error fault;
  region *regions;
  int region_count;
} device = {PTHREAD_MUTEX_INITIALIZER};

const char *emulator_fault(void) { return device.has_fault ? device.fault.message : NULL; }

cuda_result device_status(void) {
  return !device.users ? CUDA_INVALID_CONTEXT : device.has_fault ? CUDA_LAUNCH_FAILED : CUDA_OK;
}

static cuda_result unlocked(cuda_result result) {
  pthread_mutex_unlock(&device.lock);
  return result;
}

void device_retain(void) { device.users++; }

cuda_result device_release(void) {
  pthread_mutex_lock(&device.lock);
  if (!device.users)
    return unlocked(CUDA_INVALID_CONTEXT);
  if (--device.users)
    return unlocked(CUDA_OK);
  while (device.region_count)
    free(device.regions[--device.region_count].start - MARGIN);
  free(device.regions);
  device.regions = NULL;
  device.has_fault = false;
  return unlocked(CUDA_OK);
}

/* New memory is all ones, which are a NaN. */
cuda_result device_allocate(cuda_pointer *pointer, size_t bytes) {
  void *memory = NULL;
  if (!bytes)
    return CUDA_INVALID_VALUE;
  if (bytes > MOST_BYTES || posix_memalign(&memory, ALIGNMENT, bytes + 2 * MARGIN))
    return CUDA_OUT_OF_MEMORY;
  char *start = memset((char *)memory + MARGIN, 0xff, bytes);
  pthread_mutex_lock(&device.lock);
  region *grown = realloc(device.regions, (size_t)(device.region_count + 1) * sizeof *grown);
  if (!grown) {
    free(memory);
    return unlocked(CUDA_OUT_OF_MEMORY);
  }
  device.regions = grown;
  grown[device.region_count++] = (region){start, bytes};
  *pointer = (uintptr_t)start;
  return unlocked(CUDA_OK);
}

/* The allocation that has the pointer in it or in its margins, or null. */
static region *region_around(cuda_pointer pointer) {
  for (int n = 0; n < device.region_count; n++) {
    region *r = &device.regions[n];
    if (pointer - (uintptr_t)r->start + MARGIN < r->bytes + 2 * MARGIN)
      return r;
  }
  return NULL;
}

cuda_result device_free(cuda_pointer pointer) {
  pthread_mutex_lock(&device.lock);
  region *r = region_around(pointer);
  if (!r || (uintptr_t)r->start != pointer)
    return unlocked(pointer ? CUDA_INVALID_VALUE : CUDA_OK);
  free(r->start - MARGIN);
  *r = device.regions[--device.region_count];
  return unlocked(CUDA_OK);
}

static bool is_usable(cuda_pointer pointer, size_t bytes, bool may_be_hosts) {
  const region *r = region_around(pointer);
  if (!r)
    return may_be_hosts && pointer;
  uint64_t offset = pointer - (uintptr_t)r->start;
  return offset <= r->bytes && bytes <= r->bytes - offset;
}

static cuda_result move_bytes(const work *w) {
  bool copies = w->kind == WORK_COPY;
  if (!w->bytes)
    return CUDA_OK;
  if (!is_usable(w->to, w->bytes, copies) || (copies && !is_usable(w->from, w->bytes, true)))
    return CUDA_INVALID_VALUE;
  if (copies)
    memmove((void *)(uintptr_t)w->to, (const void *)(uintptr_t)w->from, w->bytes);
  else
    memset((void *)(uintptr_t)w->to, w->byte, w->bytes);
  return CUDA_OK;
}

static void run_launch(arena *a, void *l) { launch_run(a, l); }

static cuda_result try_launch(launch l) {
  arena a = {0};
  l.regions = device.regions;
  l.region_count = device.region_count;
  ts_status status = arena_try(&a, run_launch, &l, &device.fault);
  arena_release(&a);
  device.has_fault = status != TS_OK;
  return device_status();
}

cuda_result device_perform(const work *w) {
  pthread_mutex_lock(&device.lock);
  if (device_status() != CUDA_OK)
    return unlocked(device_status());
  return unlocked(w->kind == WORK_LAUNCH ? try_launch(w->launch) : move_bytes(w));
}
