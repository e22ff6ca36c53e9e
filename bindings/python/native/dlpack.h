/* The layouts of DLPack 1 that we read. Debian 12's header is older than they are. */
#pragma once

#include <stdint.h>

enum { DLPACK_MAJOR = 1 };
enum { DLPACK_CPU = 1, DLPACK_PINNED = 3 };
enum { DLPACK_INT = 0, DLPACK_UINT = 1, DLPACK_FLOAT = 2, DLPACK_BFLOAT = 4, DLPACK_BOOL = 6 };
enum { DLPACK_READ_ONLY = 1, DLPACK_COPIED = 2 };

typedef struct dlpack_tensor {
  void *data;
  int32_t device, device_number;
  int32_t rank;
  uint8_t kind, bits;
  uint16_t lanes;
  const int64_t *shape;
  const int64_t *strides; /* in elements; null for a dense tensor */
  uint64_t byte_offset;
} dlpack_tensor;

/* In a capsule named "dltensor". */
typedef struct dlpack_legacy {
  dlpack_tensor tensor;
} dlpack_legacy;

/* In a capsule named "dltensor_versioned". */
typedef struct dlpack_versioned {
  uint32_t major, minor;
  void *owner;
  void (*release)(struct dlpack_versioned *self);
  uint64_t flags;
  dlpack_tensor tensor;
} dlpack_versioned;

/* The start of the table that a type may offer as __dlpack_c_exchange_api__. */
typedef struct dlpack_exchange {
  uint32_t major, minor;
  const void *older, *allocate;
  int (*lend)(void *object, dlpack_versioned **lent);
} dlpack_exchange;
