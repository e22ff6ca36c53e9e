/* A compiled kernel: position-independent code that imports nothing, and how to launch it. */
#pragma once

#include "base/layout.h"

enum { BUFFER_ALIGNMENT = 64, MAX_THREADS = 1 << 16 };
/* Of shared memory, of one thread's scratch, and of an offset. It keeps sums of sizes in range. */
#define MAX_AREA_BYTES ((int64_t)1 << 46)

/* Runs tasks `begin` to `end` - 1 of a phase, where begin < end. `parameters` has one pointer for
 * each of the kernel's inputs, constants and outputs, in the order of its program's tensors.
 * `shared` carries tensors from phase to phase, and `scratch` belongs to the calling thread. Both
 * are aligned to BUFFER_ALIGNMENT. */
typedef void (*phase_function)(void *const *parameters, void *shared, void *scratch, int64_t begin,
                               int64_t end);

typedef struct image_phase {
  uint64_t entry; /* the offset of its function in the code */
  int64_t tasks;  /* independent of each other */
  /* On a GPU, each task is a block with so many threads and so much shared memory. Otherwise 0. */
  uint32_t threads, block_bytes;
} image_phase;

/* For a GPU, the code is PTX that ends in a NUL. Phase i is its kernel "phase<i>", which takes the
 * pointer of each parameter and then `shared`. All are aligned to GPU_ALIGNMENT. */
enum { GPU_ALIGNMENT = 16 };

/* How the copy engine sees a tensor. Every kernel takes each of the image's maps after `shared`, as
 * a CUtensorMap: tiled, with the 128-byte swizzle, and with zeros beyond the extents. */
enum { MAP_RANK = 3, MAP_BYTES = 128, MAP_ALIGNMENT = 64 };
typedef struct tensor_map {
  uint32_t source;                               /* the number of a pointer that the kernels take */
  uint32_t element_bytes;                        /* 2 or 4 */
  uint64_t offset;                               /* in bytes from that pointer, like the strides */
  uint64_t extents[MAP_RANK], strides[MAP_RANK]; /* innermost first */
  uint32_t box[MAP_RANK];
} tensor_map;

typedef struct image {
  const uint8_t *code; /* with its read-only data; to be placed at a multiple of BUFFER_ALIGNMENT */
  size_t code_size;
  size_t text_size; /* the instructions come first, and end here */
  const image_phase *phases;
  int phase_count;
  const layout *layouts; /* of each parameter; only a constant's may be other than row-major */
  int parameter_count;
  int64_t shared_bytes, scratch_bytes;
  const tensor_map *maps; /* only on a GPU */
  int map_count;
} image;

void image_write(writer *w, const image *i);
image image_read(reader *r);

/* Copies code into a mapping that is executable and not writable, until the arena is released. */
const uint8_t *code_map(arena *a, const uint8_t *code, size_t size);

/* How many of an executor's threads are used: from 1, which null gives, to MAX_THREADS. */
uint32_t executor_threads(const ts_executor *executor);

/* Runs the phases in turn. `scratch` has round_up(scratch_bytes, BUFFER_ALIGNMENT) bytes for each
 * of the executor's threads. A null executor means the calling thread. */
void image_run(const image *i, const uint8_t *mapped_code, void *const *parameters, void *shared,
               void *scratch, const ts_executor *executor);
