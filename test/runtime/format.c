/* Damaged and future .tsm files. The offsets here are those of docs/formats.md. */
#include "sample.h"
#include "support/testing.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { VERSION_AT = 8, CHECKSUM_AT = 16, CONSTANTS_AT = 24, SIZE_AT = 32, COUNT_AT = 40 };
enum { SECTIONS_AT = 44 };

typedef struct file {
  uint8_t *bytes;
  size_t size, constants_offset;
} file;

/* Two sizes, of which the smaller copies its input and output, and a curve. */
static sample *with_ranges(sample *s) {
  static const ts_dim_info rows = {TS_DIM_INFO_SIZE, "rows", SAMPLE_ROWS - 1, SAMPLE_ROWS};
  static const int none[] = {-1, -1}, both[] = {SAMPLE_T, SAMPLE_U};
  static const int64_t extents[][4] = {
      {SAMPLE_ROWS - 1, SAMPLE_COLUMNS, SAMPLE_ROWS - 1, SAMPLE_COLUMNS},
      {SAMPLE_ROWS, SAMPLE_COLUMNS, SAMPLE_ROWS, SAMPLE_COLUMNS}};
  static const module_variant variants[] = {{0, 3, none}, {1, 1, both}};
  static const module_size sizes[] = {{1, 0, extents[0]}, {0, 0, extents[1]}};
  s->parts.ranges = (module_ranges){&rows, 1, variants, 2, sizes, 2, 2, 4};
  static const curve_point points[] = {{1, 0.5, 2e-3}, {9, 1.5, 1e-3}};
  s->parts.curve = (tuning_curve){points, COUNT_OF(points)};
  return s;
}

/* It has room to grow. */
static file sample_file(arena *a) {
  file f;
  const void *bytes = ts_module_bytes(sample_make(a, with_ranges(sample_create(a))), &f.size);
  f.bytes = memcpy(arena_alloc(a, f.size, 2), bytes, f.size);
  memcpy(&f.constants_offset, f.bytes + CONSTANTS_AT, sizeof f.constants_offset);
  return f;
}

static void seal(const file *f) {
  uint64_t checksum = XXH64(f->bytes + CONSTANTS_AT, f->constants_offset - CONSTANTS_AT, 0);
  memcpy(f->bytes + CHECKSUM_AT, &checksum, sizeof checksum);
}

static ts_error try_loading(const file *f) {
  ts_module *module;
  ts_error error = {0};
  ts_module_load_memory(f->bytes, f->size, &module, &error);
  ts_module_destroy(module);
  return error;
}

static void assert_refused(const file *f, const char *words) {
  ts_error error = try_loading(f);
  assert_int_equal(error.status, TS_ERROR_FORMAT);
  assert_contains(error.message, words);
}

ARENA_TEST(every_truncation_is_named) {
  file f = sample_file(a);
  while (--f.size)
    assert_refused(&f, "truncated");
  assert_refused(&f, "empty");
}

ARENA_TEST(every_changed_bit_outside_the_constants_is_noticed) {
  file f = sample_file(a);
  for (size_t bit = 0; bit < f.constants_offset * 8; bit++) {
    f.bytes[bit / 8] ^= 1 << bit % 8;
    assert_refused(&f, bit / 8 < COUNT_AT ? "module" : "checksum");
    f.bytes[bit / 8] ^= 1 << bit % 8;
  }
}

static void assert_in_bounds(const ts_module *module) {
  const module_parts *parts = module_parts_of(module);
  size_t constants_size;
  module_constants(module, &constants_size);
  for (const module_value *v = parts->values; v < parts->values + parts->value_count; v++)
    if (v->kind == VALUE_CONSTANT)
      assert_in_range(v->offset + layout_elements(&v->layout, &v->shape) * ts_type_size(v->type), 0,
                      constants_size);
  for (int n = 0; n < parts->launch_count; n++) {
    assert_in_range(parts->launches[n].image, 0, parts->image_count - 1);
    const image *i = &parts->images[parts->launches[n].image];
    for (int p = 0; p < i->parameter_count; p++)
      assert_in_range(parts->launches[n].values[p], 0, parts->value_count - 1);
    for (int p = 0; p < i->phase_count; p++)
      assert_in_range(i->phases[p].entry, 0, i->code_size - 1);
  }
}

static void assert_each_size_in_bounds(const ts_module *module) {
  assert_in_bounds(module);
  const ts_dim_info *d = ts_module_dim(module, 0);
  const module_parts *parts = module_parts_of(module);
  for (int64_t size = d ? d->least : 1; d && size <= d->most; size++) {
    const ts_module *sized;
    assert_int_equal(ts_module_for_sizes(module, &size, &sized, NULL), TS_OK);
    assert_in_bounds(sized);
    int held = parts->ranges.variants[parts->ranges.sizes[size - d->least].variant].stand_ins[0];
    if (held != -1)
      assert_true(ts_module_input(sized, 0)->shape[0] <= parts->values[held].shape.extents[0]);
  }
}

ARENA_TEST(damage_under_a_right_checksum_is_refused_or_stays_in_bounds) {
  static const uint8_t replacements[] = {0, 1, 0x40, 0x7f, 0x80, 0xff};
  file f = sample_file(a);
  for (size_t at = COUNT_AT; at < f.constants_offset; at++) {
    uint8_t original = f.bytes[at];
    for (int i = 0; i < COUNT_OF(replacements); i++) {
      f.bytes[at] = replacements[i];
      seal(&f);
      ts_module *module;
      ts_status status = ts_module_load_memory(f.bytes, f.size, &module, NULL);
      if (status == TS_OK)
        assert_each_size_in_bounds(module);
      else
        assert_true(status == TS_ERROR_FORMAT || status == TS_ERROR_UNSUPPORTED);
      ts_module_destroy(module);
    }
    f.bytes[at] = original;
  }
}

ARENA_TEST(another_kind_of_file_and_a_newer_version_are_named) {
  assert_refused(&(file){(uint8_t[]){"text"}, 4}, "not a tensorsched module");
  file f = sample_file(a);
  f.bytes[VERSION_AT] = 2;
  assert_refused(&f, "format version 2");
}

static file with_first_section(arena *a, const char *tag) {
  file f = sample_file(a);
  writer section = {.arena = a};
  write_bytes(&section, tag, 4);
  write_blob(&section, f.bytes, BUFFER_ALIGNMENT - section.size - sizeof(uint64_t));
  memmove(f.bytes + SECTIONS_AT + section.size, f.bytes + SECTIONS_AT, f.size - SECTIONS_AT);
  memcpy(f.bytes + SECTIONS_AT, section.data, section.size);
  f.bytes[COUNT_AT]++;
  f.size += section.size;
  f.constants_offset += section.size;
  memcpy(f.bytes + SIZE_AT, &f.size, sizeof f.size);
  memcpy(f.bytes + CONSTANTS_AT, &f.constants_offset, sizeof f.constants_offset);
  seal(&f);
  return f;
}

ARENA_TEST(an_unknown_section_is_skipped_only_if_it_is_optional) {
  file required = with_first_section(a, "NEXT"), optional = with_first_section(a, "next");
  assert_refused(&required, "section \"NEXT\"");
  ts_module *module;
  assert_int_equal(ts_module_load_memory(optional.bytes, optional.size, &module, NULL), TS_OK);
  assert_sample_runs_right(a, module, NULL);
  ts_module_destroy(module);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_truncation_is_named),
      cmocka_unit_test(every_changed_bit_outside_the_constants_is_noticed),
      cmocka_unit_test(damage_under_a_right_checksum_is_refused_or_stays_in_bounds),
      cmocka_unit_test(another_kind_of_file_and_a_newer_version_are_named),
      cmocka_unit_test(an_unknown_section_is_skipped_only_if_it_is_optional),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
