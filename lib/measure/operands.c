/* The buffers of a run in this process, and the check of what the run left in them. */
#include "measure/operands.h"

#include <string.h>

fence **operands_create(arena *a, const kernel_data *k, bool with_constants) {
  fence **buffers = NEW_ARRAY(a, fence *, k->count);
  for (int i = 0; i < k->count; i++) {
    const module_value *v = &k->values[i];
    if (v->kind == VALUE_CONSTANT && !with_constants)
      continue;
    fence *buffer = buffers[i] = fence_create(a, (size_t)value_bytes(v));
    if (v->kind == VALUE_OUTPUT)
      expectation_poison(&k->expected[i], buffer->data);
    else if (buffer->size)
      memcpy(buffer->data, v->data, buffer->size);
  }
  return buffers;
}

static bool is_changed(const fence *buffer, const void *original) {
  return !fence_intact(buffer) ||
         (buffer->size && memcmp(buffer->data, original, buffer->size) != 0);
}

const char *operands_fault(arena *a, const kernel_data *k, fence *const *buffers) {
  const char *fault = NULL;
  for (int i = 0; i < k->count && !fault; i++) {
    const module_value *v = &k->values[i];
    if (v->kind == VALUE_OUTPUT)
      fault = expectation_check(a, &k->expected[i], v->name, buffers[i]);
    else if (buffers[i] && is_changed(buffers[i], v->data))
      fault = arena_format(a, "the kernel changed its input \"%s\"", v->name);
  }
  return fault;
}
