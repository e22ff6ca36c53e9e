/* Puts a module's code and constants on a GPU. */
#include "runtime/cuda/prepared.h"

#include "base/integer.h"
#include "runtime/overlap.h"

#include <string.h>

static void check_target(arena *a, const gpu *g, const target *t) {
  ts_error error = {0};
  if (features_check((instruction_set){t->architecture, t->features},
                     (instruction_set){g->device.architecture, g->device.features}, &error))
    arena_fail(a, error.status, "%s: %s", g->device.model, error.message);
}

/* ---- Code ---- */

static void load_kernel(arena *a, void *data) {
  gpu_kernel *k = data;
  *k = gpu_kernel_load(a, k->gpu, k->image);
}

/* The launches at hand are those of one size, and the image may be another's. */
static const char *name_image(arena *a, const module_parts *parts, int index) {
  for (int n = 0; n < parts->launch_count; n++)
    if (parts->launches[n].image == index)
      return arena_format(a, "kernel \"%.200s\"", parts->launches[n].info.name);
  return "a kernel of a smaller size";
}

static const gpu_kernel *load_kernels(arena *a, const gpu *g, const module_parts *parts) {
  gpu_kernel *kernels = NEW_ARRAY(a, gpu_kernel, parts->image_count);
  for (int i = 0; i < parts->image_count; i++) {
    kernels[i] = (gpu_kernel){g, &parts->images[i]};
    ts_error error = {0};
    if (arena_try(a, load_kernel, &kernels[i], &error) != TS_OK)
      arena_fail(a, error.status, "%s: %s", name_image(a, parts, i), error.message);
  }
  return kernels;
}

/* ---- Constants ---- */

static int64_t dense_row_bytes(const module_value *v) {
  return v->shape.extents[1] * (int64_t)ts_type_size(v->type);
}

int64_t prepared_row_bytes(const module_value *v) {
  return round_up(dense_row_bytes(v), GPU_ALIGNMENT);
}

static cuda_pointer upload(arena *a, const gpu *g, const void *from, size_t bytes,
                           cuda_stream stream) {
  cuda_pointer to = gpu_allocate(a, g, bytes);
  gpu_copy(a, g, to, gpu_address(from), bytes, stream);
  gpu_wait(a, g, stream);
  return to;
}

/* A kernel gets one row as a parameter, so each must be aligned. */
static const void *spread_rows(arena *a, const module_value *v, const char *rows) {
  int64_t dense = dense_row_bytes(v), spread = prepared_row_bytes(v);
  char *result = NEW_ARRAY(a, char, v->shape.extents[0] * spread);
  for (int64_t row = 0; row < v->shape.extents[0]; row++)
    memcpy(result + row * spread, rows + row * dense, (size_t)dense);
  return result;
}

static const cuda_pointer *upload_constants(arena *a, const gpu *g, const ts_module *m) {
  arena *scratch = arena_child(a);
  cuda_stream stream = gpu_stream(scratch, g);
  size_t size;
  const char *constants = module_constants(m, &size);
  cuda_pointer base = upload(a, g, constants, size, stream);
  cuda_pointer *stored = NEW_ARRAY(a, cuda_pointer, m->parts.value_count);
  for (int i = 0; i < m->parts.value_count; i++) {
    const module_value *v = &m->parts.values[i];
    if (v->kind == VALUE_CONSTANT)
      stored[i] = base + (cuda_pointer)v->offset;
    else if (v->kind == VALUE_BY_SIZE)
      stored[i] = upload(a, g, spread_rows(scratch, v, constants + v->offset),
                         (size_t)(v->shape.extents[0] * prepared_row_bytes(v)), stream);
  }
  arena_release(scratch);
  return stored;
}

prepared prepared_create(arena *a, const gpu *g, const ts_module *module) {
  check_target(a, g, &module->parts.target);
  prepared p = {g, module, load_kernels(a, g, &module->parts)};
  p.stored = upload_constants(a, g, module);
  p.room = arena_alloc(a, (size_t)overlap_room(module), 1);
  p.turn = NEW(a, pthread_mutex_t);
  pthread_mutex_init(p.turn, NULL);
  return p;
}
