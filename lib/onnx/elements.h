/* ONNX's element types. A narrow one, which we lack, is held as one code in each byte. */
#pragma once

#include "base/arena.h"

#include <tensorsched/runtime.h>

typedef enum narrow_kind {
  NOT_NARROW,
  NARROW_UNSIGNED, /* the code is the number, as is the next kind's */
  NARROW_SIGNED,
  NARROW_FLOAT,    /* a sign, an exponent and a fraction */
  NARROW_EXPONENT, /* a power of two */
} narrow_kind;

typedef struct element_type {
  const char *name;
  ts_type type; /* that holds it */
  narrow_kind kind;
  int bits, fraction_bits, bias;
  /* Codes. One of 0 means that the type has no such number. */
  int largest, nan, infinity;
} element_type;

/* Both fail on a type that is not supported, and the second on a narrow one too. `what` names the
 * tensor in the error. */
const element_type *element_type_of(arena *a, int64_t code, const char *what);
ts_type plain_type_of(arena *a, int64_t code, const char *what);

static inline const element_type *narrow_or_null(const element_type *e) {
  return e->kind == NOT_NARROW ? NULL : e;
}

/* The number that a narrow float's code stands for. */
float narrow_number(const element_type *e, int code);
