/* Makes, loads and saves modules, and answers questions about them.
 *
 * A file is read and not mapped. Its weights then lie in huge pages, and nothing that later happens
 * to the file can crash the host or change the code. */
#include "runtime/loaded.h"

#include "base/file.h"
#include "base/integer.h"
#include "base/pages.h"
#include "runtime/format.h"
#include "runtime/overlap.h"
#include "runtime/parts.h"

#include <stdlib.h>
#include <string.h>

static void list_inputs_and_outputs(arena *a, ts_module *m) {
  m->positions = NEW_ARRAY(a, uint32_t, m->parts.value_count);
  for (int i = 0; i < m->parts.value_count; i++) {
    const module_value *v = &m->parts.values[i];
    if (v->kind != VALUE_INPUT && v->kind != VALUE_OUTPUT)
      continue;
    tensor_list *list = v->kind == VALUE_INPUT ? &m->inputs : &m->outputs;
    m->positions[i] = list->count;
    PUSH(a, list->items, list->count,
         (ts_tensor_info){.struct_size = TS_TENSOR_INFO_SIZE,
                          .type = v->type,
                          .name = v->name,
                          .shape = v->shape.extents,
                          .bytes = (uint64_t)value_bytes(v),
                          .rank = (uint32_t)v->shape.rank});
  }
}

static void make_room(size_t *room, int64_t bytes) {
  *room = (size_t)max64((int64_t)*room, round_up(bytes, BUFFER_ALIGNMENT));
}

static void size_areas(ts_module *m) {
  make_room(&m->parameter_bytes, overlap_room(m));
  for (int n = 0; n < m->parts.image_count; n++) {
    const image *i = &m->parts.images[n];
    make_room(&m->parameter_bytes, i->parameter_count * (int64_t)sizeof(void *));
    make_room(&m->area_bytes[AREA_SHARED], i->shared_bytes);
    make_room(&m->area_bytes[AREA_SCRATCH], i->scratch_bytes);
  }
  for (int n = 0; n < m->parts.value_count; n++) {
    const module_value *v = &m->parts.values[n];
    if (v->kind == VALUE_WORKSPACE)
      make_room(&m->area_bytes[AREA_TENSORS], v->offset + value_bytes(v));
  }
  m->area_bytes[AREA_TENSORS] += m->parameter_bytes;
}

static void size_staging(arena *a, ts_module *m) {
  const module_ranges *ranges = &m->parts.ranges;
  const int64_t **extents = NEW_ARRAY(a, const int64_t *, ranges->size_count);
  for (int s = 0; s < ranges->size_count; s++)
    extents[s] = ranges->sizes[s].extents;
  uint32_t ports = m->inputs.count + m->outputs.count;
  m->staging_offsets = NEW_ARRAY(a, size_t, ports);
  for (uint32_t i = 0; i < ports; i++) {
    const ts_tensor_info *t = module_port(m, i);
    size_t room = 0;
    make_room(&room, (int64_t)t->bytes);
    for (int s = 0; s < ranges->size_count; s++)
      make_room(&room, tensor_bytes_at(t, &extents[s]));
    m->staging_offsets[i] = m->area_bytes[AREA_STAGING];
    m->area_bytes[AREA_STAGING] += room;
  }
}

static void place_images(arena *a, ts_module *m) {
  m->code_offsets = NEW_ARRAY(a, size_t, m->parts.image_count + 1);
  for (int i = 0; i < m->parts.image_count; i++)
    m->code_offsets[i + 1] =
        m->code_offsets[i] +
        (size_t)round_up((int64_t)m->parts.images[i].code_size, BUFFER_ALIGNMENT);
}

const uint8_t *module_joined_code(arena *a, const ts_module *m, size_t *size) {
  *size = m->code_offsets[m->parts.image_count];
  uint8_t *code = NEW_ARRAY(a, uint8_t, *size);
  for (int i = 0; i < m->parts.image_count; i++)
    memcpy(code + m->code_offsets[i], m->parts.images[i].code, m->parts.images[i].code_size);
  return code;
}

static const uint8_t *map_images(arena *a, const ts_module *m) {
  size_t size;
  const uint8_t *code = module_joined_code(a, m, &size);
  return code_map(a, code, size);
}

/* Where a module's bytes come from: the parts, or else the path, or else the bytes. */
typedef struct loading {
  const module_parts *parts;
  const char *path;
  const void *bytes;
  size_t size;
  bool copies, must_run_here;
  ts_module *module;
} loading;

static void obtain_bytes(arena *a, void *data) {
  const loading *l = data;
  ts_module *m = l->module;
  m->size = l->size;
  if (l->parts)
    m->bytes = format_write(a, l->parts, &m->size);
  else if (l->path)
    m->bytes = file_read(a, l->path, &m->size);
  else if (!l->bytes)
    arena_fail(a, TS_ERROR_INVALID, "the path or the bytes of the module are null");
  else if (l->copies)
    m->bytes = memcpy(pages_alloc(a, l->size), l->bytes, l->size);
  else if ((uintptr_t)l->bytes % BUFFER_ALIGNMENT)
    arena_fail(a, TS_ERROR_INVALID, "borrowed bytes must be aligned to %d", BUFFER_ALIGNMENT);
  else
    m->bytes = l->bytes;
}

static void prepare_to_run(arena *a, void *data) {
  const loading *l = data;
  ts_module *m = l->module;
  m->parts = format_read(a, m->bytes, m->size, &m->constants_offset);
  list_inputs_and_outputs(a, m);
  size_areas(m);
  place_images(a, m);
  const target *t = &m->parts.target;
  ts_error refusal = {0};
  if (target_is_gpu(t)) {
    size_staging(a, m);
    error_set(&refusal, TS_ERROR_UNSUPPORTED,
              "the module is for a GPU (the target \"%s\"); run it with ts_cuda_module_create and "
              "ts_cuda_run",
              t->name);
  } else if (target_check_host(t->architecture, t->features, &refusal) == TS_OK) {
    m->code = m->code ? m->code : map_images(a, m);
  } else if (l->must_run_here) {
    arena_raise(a, &refusal);
  }
  if (refusal.status != TS_OK)
    m->refusal = COPY_ARRAY(a, ts_error, &refusal, 1);
  m->owner = m;
  make_views(a, m);
}

static ts_status load(loading l, ts_module **module, ts_error *error) {
  if (!module)
    return error_set(error, TS_ERROR_INVALID, "the place for the module is null");
  *module = NULL;
  l.module = calloc(1, sizeof *l.module);
  if (!l.module)
    return error_set(error, TS_ERROR_MEMORY, "out of memory");
  ts_status status = arena_try(&l.module->memory, obtain_bytes, &l, error);
  if (status == TS_OK) {
    status = arena_try(&l.module->memory, prepare_to_run, &l, error);
    if (status != TS_OK && l.path)
      error_prefix(error, "%s", l.path);
  }
  if (status == TS_OK)
    *module = l.module;
  else
    ts_module_destroy(l.module);
  return status;
}

ts_status module_make(const module_parts *parts, ts_module **module, ts_error *error) {
  return load((loading){.parts = parts}, module, error);
}

ts_status module_open(const char *path, ts_module **module, ts_error *error) {
  return load((loading){.path = path}, module, error);
}

ts_status module_borrow(const void *bytes, size_t size, ts_module **module, ts_error *error) {
  return load((loading){.bytes = bytes, .size = size}, module, error);
}

ts_status module_open_linked(ts_module *m, const void *bytes, size_t size, const uint8_t *code,
                             ts_error *error) {
  *m = (ts_module){.memory = m->memory, .bytes = bytes, .size = size, .code = code};
  return arena_try(&m->memory, prepare_to_run, &(loading){.module = m}, error);
}

ts_status ts_module_load(const char *path, ts_module **module, ts_error *error) {
  return load((loading){.path = path, .must_run_here = true}, module, error);
}

ts_status ts_module_load_memory(const void *bytes, size_t size, ts_module **module,
                                ts_error *error) {
  loading l = {.bytes = bytes, .size = size, .copies = true, .must_run_here = true};
  return load(l, module, error);
}

ts_status ts_module_save(const ts_module *module, const char *path, ts_error *error) {
  if (!module || !path)
    return error_set(error, TS_ERROR_INVALID, "the %s is null", module ? "path" : "module");
  return file_replace(path, &(file_piece){module->bytes, module->size}, 1, error);
}

void ts_module_destroy(ts_module *module) {
  if (module)
    arena_release(&module->memory);
  free(module);
}

const void *ts_module_bytes(const ts_module *module, size_t *size) {
  *size = module->size;
  return module->bytes;
}

const void *module_constants(const ts_module *module, size_t *size) {
  *size = module->size - module->constants_offset;
  return module->bytes + module->constants_offset;
}

const module_parts *module_parts_of(const ts_module *module) { return &module->parts; }

uint32_t ts_module_threads(const ts_module *module) { return (uint32_t)module->parts.threads; }
uint32_t ts_module_input_count(const ts_module *module) { return module->inputs.count; }
uint32_t ts_module_output_count(const ts_module *module) { return module->outputs.count; }

uint32_t ts_module_kernel_count(const ts_module *module) {
  return (uint32_t)module->parts.launch_count;
}

const ts_tensor_info *ts_module_input(const ts_module *module, uint32_t index) {
  return index < module->inputs.count ? &module->inputs.items[index] : NULL;
}

const ts_tensor_info *ts_module_output(const ts_module *module, uint32_t index) {
  return index < module->outputs.count ? &module->outputs.items[index] : NULL;
}

const ts_kernel_info *ts_module_kernel(const ts_module *module, uint32_t index) {
  return index < ts_module_kernel_count(module) ? &module->parts.launches[index].info : NULL;
}

static void destroy_module(void *module) { ts_module_destroy(module); }

void module_defer(arena *a, ts_module *module) { arena_defer(a, destroy_module, module); }
