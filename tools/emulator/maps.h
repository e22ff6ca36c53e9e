/* Tensor maps, which are opaque on a GPU and so may hold whatever the emulator needs. */
#pragma once

#include "runtime/cuda/driver.h"
#include "runtime/image.h"

enum { MOST_MAP_RANK = 5, MAP_SEAL = 0x70616d74 };

typedef struct tiled_map {
  uint64_t address;
  uint64_t extents[MOST_MAP_RANK], strides[MOST_MAP_RANK]; /* innermost first; strides in bytes */
  uint32_t box[MOST_MAP_RANK];
  uint32_t seal;
  uint8_t rank, span; /* the bytes within which it swizzles, which are 16 for no swizzle */
  bool is_emulated;   /* false for what is valid, but beyond the emulator */
} tiled_map;

/* cuTensorMapEncodeTiled, with each requirement that cuda.h states for an H100. */
cuda_result tiled_map_encode(cuda_map *map, unsigned type, uint32_t rank, void *address,
                             const uint64_t *extents, const uint64_t *strides, const uint32_t *box,
                             const uint32_t *steps, unsigned interleave, unsigned swizzle,
                             unsigned promotion, unsigned fill);

/* Where a swizzle puts an address of shared memory. It permutes the chunks of 16 bytes in a span by
 * the address's bits from the seventh on. */
static inline uint64_t swizzled(uint64_t address, unsigned span) {
  return address ^ (address >> 7 & (span / 16 - 1)) << 4;
}
