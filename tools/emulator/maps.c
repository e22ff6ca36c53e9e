/* Checks and encodes a tensor map as the driver would. */
#include "emulator/maps.h"

#include <string.h>

_Static_assert(sizeof(tiled_map) <= MAP_BYTES, "a map has room for the emulator's");

enum {
  INTERLEAVE_32 = 2,
  SWIZZLE_32 = 1,
  PROMOTIONS = 4,
  FILLS = 2,
  MOST_BOX = 256,
  MOST_STEP = 8
};

/* In the order of CUtensorMapDataType. The last three round or flush, and later ones are packed
 * types that an H100 lacks. */
static const uint8_t type_bytes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};
enum { FIRST_REAL_TYPE = 6, FIRST_ALTERING_TYPE = 10 };

static bool has_valid_dimensions(const tiled_map *m, const uint32_t *steps, unsigned alignment) {
  for (int d = 0; d < m->rank; d++) {
    if (!m->extents[d] || m->extents[d] > (uint64_t)1 << 32 || !m->box[d] || m->box[d] > MOST_BOX ||
        !steps[d] || steps[d] > MOST_STEP)
      return false;
    /* Each stride includes the whole of the dimension before. */
    if (d && (m->strides[d] % alignment || m->strides[d] >> 40 ||
              m->strides[d] / m->extents[d - 1] < m->strides[d - 1]))
      return false;
  }
  return m->address && m->address % alignment == 0;
}

cuda_result tiled_map_encode(cuda_map *map, unsigned type, uint32_t rank, void *address,
                             const uint64_t *extents, const uint64_t *strides, const uint32_t *box,
                             const uint32_t *steps, unsigned interleave, unsigned swizzle,
                             unsigned promotion, unsigned fill) {
  if (!map || (uintptr_t)map % MAP_ALIGNMENT || type >= sizeof type_bytes ||
      rank < (interleave ? 3 : 1) || rank > MOST_MAP_RANK || interleave > INTERLEAVE_32 ||
      swizzle > ENCODE_SWIZZLE_128 || (interleave == INTERLEAVE_32 && swizzle != SWIZZLE_32) ||
      promotion >= PROMOTIONS || fill >= (type < FIRST_REAL_TYPE ? 1 : FILLS))
    return CUDA_INVALID_VALUE;
  tiled_map m = {(uintptr_t)address, .seal = MAP_SEAL, (uint8_t)rank, (uint8_t)(16 << swizzle)};
  m.is_emulated = !interleave && !fill && type < FIRST_ALTERING_TYPE;
  for (uint32_t d = 0; d < rank; d++) {
    m.extents[d] = extents[d];
    m.strides[d] = d ? strides[d - 1] : type_bytes[type];
    m.box[d] = box[d];
    m.is_emulated &= !d || steps[d] == 1;
  }
  uint64_t row = m.box[0] * m.strides[0];
  if (!has_valid_dimensions(&m, steps, interleave == INTERLEAVE_32 ? 32 : 16) ||
      (!interleave && (row % 16 || (swizzle && row > m.span))))
    return CUDA_INVALID_VALUE;
  m.is_emulated &= !swizzle || row == m.span;
  memcpy(memset(map, 0, MAP_BYTES), &m, sizeof m);
  return CUDA_OK;
}
