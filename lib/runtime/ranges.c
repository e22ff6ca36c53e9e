/* Numbers a module's sizes, and writes and reads their description. */
#include "runtime/ranges.h"

#include "base/type.h"

int count_sizes(const ts_dim_info *dims, int dim_count) {
  int64_t count = 1;
  for (const ts_dim_info *d = dims; d < dims + dim_count && count <= MAX_SIZES; d++) {
    if (d->least < 0 || d->most < d->least || d->most > MAX_ELEMENTS)
      return -1;
    count *= d->most - d->least + 1;
  }
  return count <= MAX_SIZES ? (int)count : -1;
}

void size_values(const ts_dim_info *dims, int dim_count, int index, int64_t *values) {
  for (int d = dim_count - 1; d >= 0; d--) {
    int choices = (int)(dims[d].most - dims[d].least + 1);
    values[d] = dims[d].least + index % choices;
    index /= choices;
  }
}

void ranges_write(writer *w, const module_ranges *ranges) {
  write_u32(w, (uint32_t)ranges->dim_count);
  if (!ranges->dim_count)
    return;
  for (const ts_dim_info *d = ranges->dims; d < ranges->dims + ranges->dim_count; d++) {
    write_string(w, d->name);
    write_u64(w, (uint64_t)d->least);
    write_u64(w, (uint64_t)d->most);
  }
  write_u32(w, (uint32_t)ranges->port_count);
  write_u32(w, (uint32_t)ranges->extent_count);
  write_u32(w, (uint32_t)ranges->variant_count);
  for (const module_variant *v = ranges->variants; v < ranges->variants + ranges->variant_count;
       v++) {
    write_u32(w, (uint32_t)v->first_launch);
    write_u32(w, (uint32_t)v->launch_count);
    for (int i = 0; i < ranges->port_count; i++)
      write_u32(w, (uint32_t)v->stand_ins[i]);
  }
  write_u32(w, (uint32_t)ranges->size_count);
  for (const module_size *s = ranges->sizes; s < ranges->sizes + ranges->size_count; s++) {
    write_u32(w, (uint32_t)s->variant);
    write_u32(w, (uint32_t)s->row);
    write_bytes(w, s->extents, (size_t)ranges->extent_count * sizeof *s->extents);
  }
}

static void read_dims(reader *r, module_ranges *ranges) {
  ranges->dim_count = read_count(r, 3 * sizeof(uint64_t));
  ts_dim_info *dims = NEW_ARRAY(r->arena, ts_dim_info, ranges->dim_count);
  for (ts_dim_info *d = dims; d < dims + ranges->dim_count; d++) {
    d->struct_size = TS_DIM_INFO_SIZE;
    d->name = read_string(r);
    d->least = (int64_t)read_u64(r);
    d->most = (int64_t)read_u64(r);
  }
  ranges->dims = dims;
}

static void read_variants(reader *r, module_ranges *ranges) {
  ranges->variant_count = read_count(r, (2 + (size_t)ranges->port_count) * sizeof(uint32_t));
  module_variant *variants = NEW_ARRAY(r->arena, module_variant, ranges->variant_count);
  for (module_variant *v = variants; v < variants + ranges->variant_count; v++) {
    v->first_launch = (int)read_u32(r);
    v->launch_count = (int)read_u32(r);
    v->stand_ins = COPY_ARRAY(
        r->arena, int, read_bytes(r, (size_t)ranges->port_count * sizeof(int)), ranges->port_count);
  }
  ranges->variants = variants;
}

static void read_sizes(reader *r, module_ranges *ranges) {
  size_t extent_bytes = (size_t)ranges->extent_count * sizeof(int64_t);
  ranges->size_count = read_count(r, 2 * sizeof(uint32_t) + extent_bytes);
  module_size *sizes = NEW_ARRAY(r->arena, module_size, ranges->size_count);
  for (module_size *s = sizes; s < sizes + ranges->size_count; s++) {
    s->variant = (int)read_u32(r);
    s->row = (int)read_u32(r);
    s->extents = COPY_ARRAY(r->arena, int64_t, read_bytes(r, extent_bytes), ranges->extent_count);
  }
  ranges->sizes = sizes;
}

module_ranges ranges_read(reader *r) {
  module_ranges ranges = {0};
  read_dims(r, &ranges);
  if (!ranges.dim_count)
    return ranges;
  ranges.port_count = read_count(r, sizeof(uint32_t));
  ranges.extent_count = read_count(r, sizeof(uint64_t));
  read_variants(r, &ranges);
  read_sizes(r, &ranges);
  return ranges;
}
