/* Decodes the shapes and elements of the tensors in an ONNX file. */
#include "onnx/wire.h"

#include "base/integer.h"

#include <inttypes.h>
#include <string.h>

void check_rank(arena *a, size_t rank, const char *what) {
  if (rank > MAX_RANK)
    arena_fail(a, TS_ERROR_LIMIT, "%s has %zu dimensions, and the limit is %d", what, rank,
               MAX_RANK);
}

shape checked_shape(arena *a, const int64_t *extents, size_t rank, const char *what) {
  check_rank(a, rank, what);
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
static const void *typed_data(arena *a, const wire_tensor *stored, ts_type type, size_t count,
                              const char *what) {
  typed_field field = field_for_type(stored, type);
  size_t size = ts_type_size(type);
  if (field.count != count)
    arena_fail(a, TS_ERROR_FORMAT, "%s holds %zu elements, but its shape needs %zu", what,
               field.count, count);
  if (field.width == size && count)
    return field.items;
  char *data = arena_alloc(a, count, size);
  for (size_t i = 0; i < count; i++)
    memcpy(data + i * size, (const char *)field.items + i * field.width, size);
  return data;
}

static const void *stored_data(arena *a, const wire_tensor *stored, ts_type type, size_t count,
                               const ts_onnx_source *source, const char *what) {
  size_t bytes = count * ts_type_size(type);
  if (stored->is_external)
    return wire_external_data(a, stored, bytes, source, what);
  if (!stored->raw_data.len)
    return typed_data(a, stored, type, count, what);
  if (stored->raw_data.len != bytes)
    arena_fail(a, TS_ERROR_FORMAT, "%s holds %zu bytes, but its shape and type need %zu", what,
               stored->raw_data.len, bytes);
  return stored->raw_data.data;
}

/* Gives each code of a stream of bits, lowest first, a byte of its own. */
static const void *unpack_codes(arena *a, const element_type *e, const uint8_t *packed,
                                int64_t count) {
  uint8_t *codes = NEW_ARRAY(a, uint8_t, count);
  for (int64_t i = 0; i < count; i++) {
    int64_t byte = i * e->bits / 8, shift = i * e->bits % 8;
    unsigned window = packed[byte] | (shift + e->bits > 8 ? packed[byte + 1] << 8 : 0);
    unsigned code = window >> shift & ((1U << e->bits) - 1);
    bool negative = e->kind == NARROW_SIGNED && code >> (e->bits - 1);
    codes[i] = (uint8_t)(negative ? code - (1U << e->bits) : code);
  }
  return codes;
}

value *wire_constant(arena *a, const wire_tensor *stored, const ts_onnx_source *source,
                     const char *what) {
  const element_type *e = element_type_of(a, stored->type, what);
  value *v = NEW(a, value);
  *v = (value){stored->name, e->type, checked_shape(a, stored->extents, stored->n_extents, what),
               narrow_or_null(e)};
  int64_t count = shape_elements(&v->shape);
  /* Codes of 6 bits are packed only in raw bytes. */
  bool packed = e->bits && e->bits < 8 && (e->bits != 6 || !stored->n_int32_data);
  size_t items = (size_t)(packed ? ceil_div(count * e->bits, 8) : count);
  v->data = stored_data(a, stored, e->type, items, source, what);
  if (packed)
    v->data = unpack_codes(a, e, v->data, count);
  return v;
}
