/* Element types and shapes. */
#pragma once

#include <stdbool.h>
#include <tensorsched/runtime.h>

enum { MAX_RANK = 12 };
/* Of one tensor, and of each extent. It leaves index arithmetic far from overflow. */
#define MAX_ELEMENTS ((int64_t)1 << 40)

typedef struct shape {
  int rank;
  int64_t extents[MAX_RANK];
} shape;

/* -1 if an extent is negative, or if the extents other than 0 multiply to over MAX_ELEMENTS. */
int64_t shape_elements(const shape *s);
bool shape_equal(const shape *x, const shape *y);

/* The last dimension whose extent is not 1, along which elements lie side by side; or -1. */
static inline int shape_last_long_axis(const shape *s) {
  int d = s->rank - 1;
  while (d >= 0 && s->extents[d] == 1)
    d--;
  return d;
}

static inline bool type_is_float(ts_type type) { return type >= TS_F32 && type <= TS_BF16; }
static inline bool type_is_half(ts_type type) { return type == TS_F16 || type == TS_BF16; }
static inline bool type_is_signed(ts_type type) { return type >= TS_I8 && type <= TS_I64; }
static inline bool type_is_integer(ts_type type) { return type >= TS_I8 && type <= TS_U64; }
