/* What a module is made of, and the calls on one that only tensorsched itself needs. */
#pragma once

#include "runtime/image.h"
#include "runtime/ranges.h"
#include "target/target.h"

/* Modules store these numbers, so each keeps its value. */
typedef enum value_kind {
  VALUE_INPUT = 1,
  VALUE_OUTPUT = 2,
  VALUE_CONSTANT = 3,
  VALUE_WORKSPACE = 4, /* passed from one launch to later ones */
  VALUE_BY_SIZE = 5,   /* a constant matrix, of which a launch gets the row of the run's size */
} value_kind;

/* A tensor that launches read or write. Inputs and outputs are numbered in the order of values. */
typedef struct module_value {
  value_kind kind;
  const char *name; /* null stands for "" */
  ts_type type;
  shape shape;
  /* A constant's: that of every parameter that it is bound to. Other values are row-major. */
  layout layout;
  /* A constant's row-major contents, which only module_make reads. */
  const void *data;
  /* In bytes, and a multiple of BUFFER_ALIGNMENT. A workspace tensor's is the caller's choice, so
   * tensors that are never alive together may overlap. A constant's is set by module_make. */
  int64_t offset;
} module_value;

static inline bool value_is_stored(const module_value *v) {
  return v->kind == VALUE_CONSTANT || v->kind == VALUE_BY_SIZE;
}

typedef struct module_launch {
  int image;
  const int *values;   /* the value bound to each of the image's parameters */
  ts_kernel_info info; /* struct_size may be left 0, and null texts stand for "" */
} module_launch;

/* After so many trials and seconds of tuning, the kernels' best times added up to `run_seconds`. */
typedef struct curve_point {
  uint64_t trials;
  double seconds, run_seconds;
} curve_point;

/* Of the search. It starts once every kernel has a time, so it may be empty. */
typedef struct tuning_curve {
  const curve_point *points;
  int count;
} tuning_curve;

typedef struct module_parts {
  target target;
  int threads;     /* that it was tuned for; at least 1 */
  uint64_t trials; /* spent on the whole module */
  const module_value *values;
  int value_count;
  const image *images; /* launches may share one */
  int image_count;
  const module_launch *launches; /* in the order of a run */
  int launch_count;
  module_ranges ranges;
  int other_instances; /* that it was tuned to run beside */
  tuning_curve curve;
} module_parts;

/* Unlike the public loaders, these three accept a module whose instructions this CPU lacks. It can
 * be saved and inspected, and running it fails with their names. */

/* Keeps no pointer into `parts`. Each constant is packed straight into the module's bytes. */
ts_status module_make(const module_parts *parts, ts_module **module, ts_error *error);
ts_status module_open(const char *path, ts_module **module, ts_error *error);
/* Copies nothing: `bytes` must be aligned to BUFFER_ALIGNMENT, and outlive the module. */
ts_status module_borrow(const void *bytes, size_t size, ts_module **module, ts_error *error);
/* Has the arena destroy the module. */
void module_defer(arena *a, ts_module *module);

/* They live as long as the module. No value has `data`, and the launches are those of one size. */
const module_parts *module_parts_of(const ts_module *module);
/* All the packed constants, which lie together at the end of the module's bytes. */
const void *module_constants(const ts_module *module, size_t *size);
