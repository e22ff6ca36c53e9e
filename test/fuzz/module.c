/* Loads a .tsm file whose size and checksum are made right, and reads all of it but never runs it.
 */
#include "base/pages.h"
#include "fuzz/harness.h"
#include "fuzz/mutate.h"
#include "runtime/format.h"
#include "runtime/sample.h"
#include "runtime/sections.h"

#include <string.h>

/* The header's words, as in docs/formats.md. */
enum { CHECKSUM = 2, CONSTANTS_OFFSET, FILE_SIZE, HEADER_WORDS };

static void repair(uint64_t *words, size_t size) {
  if (size < HEADER_WORDS * sizeof *words)
    return;
  size_t start = CONSTANTS_OFFSET * sizeof *words, end = words[CONSTANTS_OFFSET];
  words[FILE_SIZE] = size;
  if (end >= start && end <= size)
    words[CHECKSUM] = checksum_of(words + CONSTANTS_OFFSET, end - start);
}

static void check_tensor(const ts_tensor_info *t) {
  uint64_t bytes = ts_type_size(t->type);
  for (uint32_t d = 0; d < t->rank; d++)
    bytes *= (uint64_t)t->shape[d];
  require_that(bytes == t->bytes && bytes <= 8 * MAX_ELEMENTS, "a tensor's bytes fit its shape");
}

static void check_view(arena *a, const ts_module *m) {
  for (uint32_t i = 0; i < ts_module_input_count(m); i++)
    check_tensor(ts_module_input(m, i));
  for (uint32_t i = 0; i < ts_module_output_count(m); i++)
    check_tensor(ts_module_output(m, i));
  require_that(ts_module_workspace_size(m, NULL) <= PTRDIFF_MAX, "the workspace's size is sound");
  sections_write(&(writer){a}, module_parts_of(m));
}

static void parse(reader *input) {
  arena *a = input->arena;
  void *bytes = memcpy(pages_alloc(a, input->size), input->data, input->size);
  repair(bytes, input->size);
  ts_module *m;
  ts_error error = {0};
  if (module_borrow(bytes, input->size, &m, &error) != TS_OK)
    arena_raise(a, &error);
  module_defer(a, m);
  check_view(a, m);
  const module_ranges *ranges = &module_parts_of(m)->ranges;
  int64_t *sizes = NEW_ARRAY(a, int64_t, ranges->dim_count);
  for (int i = 0; i < ranges->size_count && i < 8; i++) {
    const ts_module *view;
    size_values(ranges->dims, ranges->dim_count, i, sizes);
    require_that(ts_module_for_sizes(m, sizes, &view, NULL) == TS_OK, "each size has a view");
    check_view(a, view);
  }
}

static void add_seed(arena *a, corpus *seeds, const sample *s) {
  writer w = {a};
  size_t size;
  const void *bytes = ts_module_bytes(sample_make(a, s), &size);
  write_bytes(&w, bytes, size);
  PUSH(a, seeds->items, seeds->count, w);
}

static void seed(arena *a, corpus *seeds) {
  sample *s = sample_create(a);
  add_seed(a, seeds, s);
  s->parts.curve = (tuning_curve){&(curve_point){1, 0.5, 0.25}, 1};
  s->parts.ranges = (module_ranges){
      .dims = &(ts_dim_info){TS_DIM_INFO_SIZE, "rows", 6, 7},
      .dim_count = 1,
      .variants = (module_variant[]){{0, 3, (int[]){SAMPLE_T, -1}}, {1, 2, (int[]){-1, -1}}},
      .variant_count = 2,
      .sizes = (module_size[]){{0, 0, (int64_t[]){6, 3, 6, 3}}, {1, 1, (int64_t[]){7, 3, 7, 3}}},
      .size_count = 2,
      .port_count = 2,
      .extent_count = 4};
  add_seed(a, seeds, s);
  s->parts.target = (target){"cuda-sm90", ARCHITECTURE_CUDA, FEATURE_SM80 | FEATURE_SM90};
  s->images[0].maps = &(tensor_map){.element_bytes = 4};
  s->images[0].map_count = 1;
  add_seed(a, seeds, s);
}

const harness module_harness = {"module", parse, seed, mutate_binary};
