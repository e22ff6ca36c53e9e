/* Decodes the types, shapes and elements of the tensors in an ONNX file. */
#include "onnx/wire.h"

#include <inttypes.h>
#include <string.h>

/* By ONNX's code. Those with no type of ours are listed for the sake of the error. */
static const struct {
  const char *name;
  ts_type type;
} element_types[] = {
    {"undefined"},
    {"float", TS_F32},
    {"uint8", TS_U8},
    {"int8", TS_I8},
    {"uint16", TS_U16},
    {"int16", TS_I16},
    {"int32", TS_I32},
    {"int64", TS_I64},
    {"string"},
    {"bool", TS_BOOL},
    {"float16", TS_F16},
    {"double", TS_F64},
    {"uint32", TS_U32},
    {"uint64", TS_U64},
    {"complex64"},
    {"complex128"},
    {"bfloat16", TS_BF16},
    {"float8e4m3fn"},
    {"float8e4m3fnuz"},
    {"float8e5m2"},
    {"float8e5m2fnuz"},
    {"uint4"},
    {"int4"},
    {"float4e2m1"},
    {"float8e8m0"},
    {"uint2"},
    {"int2"},
    {"float6e2m3"},
    {"float6e3m2"},
};

ts_type wire_element_type(arena *a, int64_t code, const char *what) {
  if (code < 0 || code >= COUNT_OF(element_types))
    arena_fail(a, TS_ERROR_UNSUPPORTED, "%s has the element type %" PRId64 ", which is unknown",
               what, code);
  if (!element_types[code].type)
    arena_fail(a, TS_ERROR_UNSUPPORTED, "%s has the element type %s, which is not supported", what,
               element_types[code].name);
  return element_types[code].type;
}

shape checked_shape(arena *a, const int64_t *extents, size_t rank, const char *what) {
  if (rank > MAX_RANK)
    arena_fail(a, TS_ERROR_LIMIT, "%s has %zu dimensions, and the limit is %d", what, rank,
               MAX_RANK);
  shape s = {.rank = (int)rank};
  for (int d = 0; d < s.rank; d++) {
    if (extents[d] < 0)
      arena_fail(a, TS_ERROR_INVALID, "%s has the negative size %" PRId64 " in dimension %d", what,
                 extents[d], d);
    s.extents[d] = extents[d];
  }
  if (shape_elements(&s) < 0)
    arena_fail(a, TS_ERROR_LIMIT, "%s has more elements than the limit of %" PRId64, what,
               MAX_ELEMENTS);
  return s;
}

typedef struct typed_field {
  const void *items;
  size_t count, width;
} typed_field;

#define TYPED_FIELD(stored, name)                                                                  \
  ((typed_field){(stored)->name, (stored)->n_##name, sizeof *(stored)->name})

static typed_field field_for_type(const wire_tensor *stored, ts_type type) {
  switch (type) {
  case TS_F32: return TYPED_FIELD(stored, float_data);
  case TS_F64: return TYPED_FIELD(stored, double_data);
  case TS_I64: return TYPED_FIELD(stored, int64_data);
  case TS_U32:
  case TS_U64: return TYPED_FIELD(stored, uint64_data);
  default: return TYPED_FIELD(stored, int32_data);
  }
}

/* An element that is narrower than its field lies in the low bytes, which come first. */
static const void *typed_data(arena *a, const wire_tensor *stored, const tensor *t,
                              const char *what) {
  typed_field field = field_for_type(stored, t->type);
  size_t size = ts_type_size(t->type), elements = (size_t)shape_elements(&t->shape);
  if (field.count != elements)
    arena_fail(a, TS_ERROR_FORMAT, "%s holds %zu elements, but its shape needs %zu", what,
               field.count, elements);
  if (field.width == size && elements)
    return field.items;
  char *data = arena_alloc(a, elements, size);
  for (size_t i = 0; i < elements; i++)
    memcpy(data + i * size, (const char *)field.items + i * field.width, size);
  return data;
}

tensor wire_constant(arena *a, const wire_tensor *stored, const char *model_path,
                     const char *what) {
  tensor t = {stored->name, ROLE_CONSTANT, wire_element_type(a, stored->type, what)};
  t.shape = checked_shape(a, stored->extents, stored->n_extents, what);
  size_t bytes = (size_t)tensor_bytes(&t);
  if (stored->is_external)
    t.data = wire_external_data(a, stored, bytes, model_path, what);
  else if (!stored->raw_data.len)
    t.data = typed_data(a, stored, &t, what);
  else if (stored->raw_data.len == bytes)
    t.data = stored->raw_data.data;
  else
    arena_fail(a, TS_ERROR_FORMAT, "%s holds %zu bytes, but its shape and type need %zu", what,
               stored->raw_data.len, bytes);
  return t;
}
