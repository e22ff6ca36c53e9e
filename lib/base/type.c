/* Element types and shapes. */
#include "base/type.h"

#include <string.h>

static const struct {
  const char *name;
  size_t size;
} types[] = {
    [TS_F32] = {"f32", 4},   [TS_F64] = {"f64", 8}, [TS_F16] = {"f16", 2}, [TS_BF16] = {"bf16", 2},
    [TS_I8] = {"i8", 1},     [TS_I16] = {"i16", 2}, [TS_I32] = {"i32", 4}, [TS_I64] = {"i64", 8},
    [TS_U8] = {"u8", 1},     [TS_U16] = {"u16", 2}, [TS_U32] = {"u32", 4}, [TS_U64] = {"u64", 8},
    [TS_BOOL] = {"bool", 1},
};

static bool is_type(ts_type type) { return type >= TS_F32 && type <= TS_BOOL; }

size_t ts_type_size(ts_type type) { return is_type(type) ? types[type].size : 0; }
const char *ts_type_name(ts_type type) { return is_type(type) ? types[type].name : NULL; }

int64_t shape_elements(const shape *s) {
  int64_t product = 1;
  bool empty = false;
  for (int d = 0; d < s->rank; d++) {
    if (s->extents[d] < 0 || s->extents[d] > MAX_ELEMENTS / product)
      return -1;
    empty |= s->extents[d] == 0;
    product *= s->extents[d] ? s->extents[d] : 1;
  }
  return empty ? 0 : product;
}

bool shape_equal(const shape *x, const shape *y) {
  return x->rank == y->rank && !memcmp(x->extents, y->extents, (size_t)x->rank * sizeof(int64_t));
}
