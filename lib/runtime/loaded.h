/* A module in memory, as loading leaves it for running. */
#pragma once

#include "runtime/module.h"

/* The areas that ts_module_run cuts its workspace into. */
typedef enum module_area {
  AREA_TENSORS, /* the workspace tensors, and the list of a launch's parameters */
  AREA_SHARED,
  AREA_STAGING, /* on a GPU, an aligned place for each input and output */
  AREA_SCRATCH, /* a slot for each thread; the last is always used */
  AREA_COUNT
} module_area;

typedef struct tensor_list {
  ts_tensor_info *items;
  uint32_t count;
} tensor_list;

struct ts_module {
  arena memory; /* owns all that follows, but for borrowed bytes */
  const uint8_t *bytes;
  size_t size, constants_offset;
  module_parts parts;

  tensor_list inputs, outputs;
  uint32_t *positions; /* of each value that is an input or an output, in its list */

  const ts_error *refusal; /* why this CPU cannot run it, or null; then no code is mapped */
  const uint8_t *code;
  size_t *code_offsets; /* of each image, and of their end */

  size_t parameter_bytes;        /* at the start of AREA_TENSORS; also overlap_check's room */
  size_t area_bytes[AREA_COUNT]; /* for one thread */
  size_t *staging_offsets;       /* on a GPU, of each input and then each output */

  /* With open dimensions, the loaded module is the last size, and owns a view for each other. */
  const ts_module *owner, *views;
  const int *stand_ins; /* of its size's variant, or null */
  int row;
};

/* The ports are the inputs, and then the outputs. */
static inline const ts_tensor_info *module_port(const ts_module *m, uint32_t port) {
  return port < m->inputs.count ? &m->inputs.items[port]
                                : &m->outputs.items[port - m->inputs.count];
}

/* Refuses tensors that are null, not aligned or overlapping. `room` is for overlap_check. */
ts_status module_check_tensors(const ts_module *m, const void *const *inputs,
                               const void *const *outputs, void *room, ts_error *error);

/* All the images, each at its offset. */
const uint8_t *module_joined_code(arena *a, const ts_module *m, size_t *size);
/* As module_borrow, for a module that is part of a program, where that joined code is executable
 * already. Of `m`, the caller sets only `memory`. */
ts_status module_open_linked(ts_module *m, const void *bytes, size_t size, const uint8_t *code,
                             ts_error *error);

/* The tensor's bytes if it had those extents. It moves `extents` past the ones that it takes. */
int64_t tensor_bytes_at(const ts_tensor_info *tensor, const int64_t **extents);
/* Gives each size its view, once all else is filled in. */
void make_views(arena *a, ts_module *m);
