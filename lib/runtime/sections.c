/* The tagged sections in which a .tsm file describes a module. */
#include "runtime/sections.h"

#include <string.h>

/* The least that one item takes, which keeps a false count from claiming much memory. */
enum { LEAST_ITEM_BYTES = 32, TAG_BYTES = 4 };

static void write_text(writer *w, const char *text) { write_string(w, text ? text : ""); }

static void write_target(writer *w, const module_parts *parts) { target_write(w, &parts->target); }
static void read_target(reader *r, module_parts *parts) { parts->target = target_read(r); }

static void write_tuning(writer *w, const module_parts *parts) {
  write_u32(w, (uint32_t)parts->threads);
  write_u64(w, parts->trials);
  write_u32(w, (uint32_t)parts->other_instances);
  write_u32(w, (uint32_t)parts->curve.count);
  for (int i = 0; i < parts->curve.count; i++) {
    write_u64(w, parts->curve.points[i].trials);
    write_f64(w, parts->curve.points[i].seconds);
    write_f64(w, parts->curve.points[i].run_seconds);
  }
}

static tuning_curve read_curve(reader *r) {
  int count = read_count(r, sizeof(curve_point));
  curve_point *points = NEW_ARRAY(r->arena, curve_point, count);
  for (curve_point *p = points; p < points + count; p++) {
    p->trials = read_u64(r);
    p->seconds = read_f64(r);
    p->run_seconds = read_f64(r);
  }
  return (tuning_curve){points, count};
}

static void read_tuning(reader *r, module_parts *parts) {
  parts->threads = (int)read_u32(r);
  parts->trials = read_u64(r);
  parts->other_instances = (int)read_u32(r);
  if (r->position < r->size)
    parts->curve = read_curve(r);
}

void value_write(writer *w, const module_value *v) {
  write_u32(w, v->kind);
  write_text(w, v->name);
  write_u32(w, (uint32_t)v->type);
  write_u32(w, (uint32_t)v->shape.rank);
  for (int d = 0; d < v->shape.rank; d++)
    write_u64(w, (uint64_t)v->shape.extents[d]);
  layout_write(w, &v->layout);
  write_u64(w, (uint64_t)v->offset);
}

static void write_values(writer *w, const module_parts *parts) {
  write_u32(w, (uint32_t)parts->value_count);
  for (int i = 0; i < parts->value_count; i++)
    value_write(w, &parts->values[i]);
}

static shape read_shape(reader *r) {
  uint32_t rank = read_u32(r);
  if (rank > MAX_RANK)
    arena_fail(r->arena, TS_ERROR_FORMAT, "the module has a value of rank %u, and the limit is %d",
               rank, MAX_RANK);
  shape s = {.rank = (int)rank};
  for (int d = 0; d < s.rank; d++)
    s.extents[d] = (int64_t)read_u64(r);
  return s;
}

module_value value_read(reader *r) {
  module_value v = {0};
  v.kind = (value_kind)read_u32(r);
  v.name = read_string(r);
  v.type = (ts_type)read_u32(r);
  v.shape = read_shape(r);
  v.layout = layout_read(r);
  v.offset = (int64_t)read_u64(r);
  return v;
}

static void read_values(reader *r, module_parts *parts) {
  parts->value_count = read_count(r, LEAST_ITEM_BYTES);
  module_value *values = NEW_ARRAY(r->arena, module_value, parts->value_count);
  for (int i = 0; i < parts->value_count; i++)
    values[i] = value_read(r);
  parts->values = values;
}

static void write_images(writer *w, const module_parts *parts) {
  write_u32(w, (uint32_t)parts->image_count);
  for (int i = 0; i < parts->image_count; i++)
    image_write(w, &parts->images[i]);
}

static void read_images(reader *r, module_parts *parts) {
  parts->image_count = read_count(r, LEAST_ITEM_BYTES);
  image *images = NEW_ARRAY(r->arena, image, parts->image_count);
  for (int i = 0; i < parts->image_count; i++)
    images[i] = image_read(r);
  parts->images = images;
}

static void write_kernel_info(writer *w, const ts_kernel_info *info) {
  write_text(w, info->name);
  write_text(w, info->trace);
  write_u32(w, info->checked);
  write_u64(w, info->operations);
  write_u64(w, info->trials);
  write_f64(w, info->start_seconds);
  write_f64(w, info->seconds);
  write_u64(w, info->bytes);
  write_u32(w, info->source_count);
  for (uint32_t i = 0; i < info->source_count; i++)
    write_text(w, info->sources[i]);
}

static ts_kernel_info read_kernel_info(reader *r) {
  ts_kernel_info info = {.struct_size = TS_KERNEL_INFO_SIZE};
  info.name = read_string(r);
  info.trace = read_string(r);
  info.checked = read_u32(r) != 0;
  info.operations = read_u64(r);
  info.trials = read_u64(r);
  info.start_seconds = read_f64(r);
  info.seconds = read_f64(r);
  info.bytes = read_u64(r);
  info.source_count = (uint32_t)read_count(r, sizeof(uint64_t));
  const char **sources = NEW_ARRAY(r->arena, const char *, info.source_count);
  for (uint32_t i = 0; i < info.source_count; i++)
    sources[i] = read_string(r);
  info.sources = sources;
  return info;
}

static void write_launches(writer *w, const module_parts *parts) {
  write_u32(w, (uint32_t)parts->launch_count);
  for (int i = 0; i < parts->launch_count; i++) {
    const module_launch *launch = &parts->launches[i];
    int count = parts->images[launch->image].parameter_count;
    write_u32(w, (uint32_t)launch->image);
    write_u32(w, (uint32_t)count);
    for (int p = 0; p < count; p++)
      write_u32(w, (uint32_t)launch->values[p]);
    write_kernel_info(w, &launch->info);
  }
}

static module_launch read_launch(reader *r, const module_parts *parts, int number) {
  uint32_t code = read_u32(r);
  int count = read_count(r, sizeof(uint32_t));
  if (code >= (uint32_t)parts->image_count || count != parts->images[code].parameter_count)
    arena_fail(r->arena, TS_ERROR_FORMAT, "the module's launch %d fits none of its code", number);
  int *values = NEW_ARRAY(r->arena, int, count);
  for (int p = 0; p < count; p++)
    values[p] = (int)read_u32(r);
  return (module_launch){(int)code, values, read_kernel_info(r)};
}

static void read_launches(reader *r, module_parts *parts) {
  parts->launch_count = read_count(r, LEAST_ITEM_BYTES);
  module_launch *launches = NEW_ARRAY(r->arena, module_launch, parts->launch_count);
  for (int i = 0; i < parts->launch_count; i++)
    launches[i] = read_launch(r, parts, i);
  parts->launches = launches;
}

static void write_ranges(writer *w, const module_parts *parts) { ranges_write(w, &parts->ranges); }
static void read_ranges(reader *r, module_parts *parts) { parts->ranges = ranges_read(r); }

/* Every module has each of these once, in this order. */
static const struct {
  const char *tag, *what;
  void (*write)(writer *w, const module_parts *parts);
  void (*read)(reader *r, module_parts *parts);
} sections[] = {
    {"TRGT", "module's target", write_target, read_target},
    {"TUNE", "module's record of tuning", write_tuning, read_tuning},
    {"VALS", "module's list of values", write_values, read_values},
    {"CODE", "module's code", write_images, read_images},
    {"CALL", "module's list of launches", write_launches, read_launches},
    {"DIMS", "module's list of sizes", write_ranges, read_ranges},
};

void sections_write(writer *w, const module_parts *parts) {
  write_u32(w, COUNT_OF(sections));
  for (int i = 0; i < COUNT_OF(sections); i++) {
    writer body = {.arena = w->arena};
    sections[i].write(&body, parts);
    write_bytes(w, sections[i].tag, TAG_BYTES);
    write_blob(w, body.data, body.size);
  }
}

static bool is_optional(const char *tag) { return tag[0] >= 'a' && tag[0] <= 'z'; }

module_parts sections_read(reader *r) {
  module_parts parts = {0};
  int known = 0;
  for (int left = read_count(r, TAG_BYTES + sizeof(uint64_t)); left; left--) {
    const char *tag = read_bytes(r, TAG_BYTES);
    reader body = {.arena = r->arena};
    body.data = read_blob(r, &body.size);
    if (is_optional(tag))
      continue;
    if (known == COUNT_OF(sections) || memcmp(tag, sections[known].tag, TAG_BYTES) != 0)
      arena_fail(r->arena, TS_ERROR_FORMAT,
                 "the module has an unexpected section \"%.4s\"; it may need a newer tensorsched",
                 tag);
    body.what = sections[known].what;
    sections[known++].read(&body, &parts);
  }
  if (known < COUNT_OF(sections))
    arena_fail(r->arena, TS_ERROR_FORMAT, "the %s is missing", sections[known].what);
  return parts;
}
