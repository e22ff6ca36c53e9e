/* Describes tensors and kernels, as text and as JSON. */
#include "describe.h"

#include "base/bytes.h"
#include "base/extents.h"

#include <math.h>

void print_tensor(arena *a, const char *role, uint32_t index, const ts_tensor_info *tensor) {
  printf("%s %u: \"%s\" %s%s\n", role, index, tensor->name, ts_type_name(tensor->type),
         extents_text(a, tensor->rank, tensor->shape));
}

const char *outcome_name(ts_outcome outcome) {
  static const char *const names[] = {
      [TS_MEASURED] = "measured",         [TS_REFUSED] = "refused",
      [TS_CRASHED] = "crashed",           [TS_TIMED_OUT] = "timed_out",
      [TS_WRONG_RESULT] = "wrong_result", [TS_OUT_OF_RESOURCES] = "out_of_resources",
      [TS_DEVICE_LOST] = "device_lost",   [TS_CANCELLED] = "cancelled",
  };
  return names[outcome];
}

json_t *text_json(arena *a, const char *text) {
  json_t *valid = json_string(text);
  if (valid)
    return valid;
  writer w = {.arena = a};
  for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++)
    write_format(&w, *byte < 0x80 ? "%c" : "\\x%02x", *byte);
  return json_string(w.data);
}

json_t *milliseconds_json(double seconds) {
  double milliseconds = seconds * 1e3;
  return milliseconds > 0 && isfinite(milliseconds) ? json_real(milliseconds) : json_null();
}

json_t *tensors_json(arena *a, const ts_module *module,
                     const ts_tensor_info *(*tensor_at)(const ts_module *module, uint32_t index)) {
  json_t *tensors = json_array();
  const ts_tensor_info *tensor;
  for (uint32_t i = 0; (tensor = tensor_at(module, i)); i++) {
    json_t *extents = json_array();
    for (uint32_t d = 0; d < tensor->rank; d++)
      json_array_append_new(extents, json_integer(tensor->shape[d]));
    json_array_append_new(tensors, json_pack("{so ss so}", "name", text_json(a, tensor->name),
                                             "type", ts_type_name(tensor->type), "shape", extents));
  }
  return tensors;
}

json_t *sources_json(arena *a, const ts_kernel_info *k) {
  json_t *nodes = json_array();
  for (uint32_t i = 0; i < k->source_count; i++)
    json_array_append_new(nodes, text_json(a, k->sources[i]));
  return nodes;
}

json_t *kernels_json(arena *a, const ts_module *module) {
  json_t *kernels = json_array();
  const ts_kernel_info *k;
  for (uint32_t i = 0; (k = ts_module_kernel(module, i)); i++) {
    json_t *kernel = json_object();
    json_object_set_new(kernel, "name", text_json(a, k->name));
    json_object_set_new(kernel, "nodes", sources_json(a, k));
    json_object_set_new(kernel, "operations", json_integer((json_int_t)k->operations));
    json_object_set_new(kernel, "trials", json_integer((json_int_t)k->trials));
    json_object_set_new(kernel, "start_ms", milliseconds_json(k->start_seconds));
    json_object_set_new(kernel, "ms", milliseconds_json(k->seconds));
    json_object_set_new(kernel, "checked", json_boolean(k->checked));
    json_object_set_new(kernel, "trace", text_json(a, k->trace));
    json_array_append_new(kernels, kernel);
  }
  return kernels;
}

static void release_json(void *value) { json_decref(value); }

void defer_json(arena *a, json_t *value) { arena_defer(a, release_json, value); }

void print_json(arena *a, json_t *object) {
  int failed = json_dumpf(object, stdout, JSON_REAL_PRECISION(6));
  json_decref(object);
  if (failed)
    arena_fail(a, TS_ERROR_IO, "cannot write JSON to standard output: %m");
  putchar('\n');
}
