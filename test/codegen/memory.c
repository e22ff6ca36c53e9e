/* Accesses touch the elements that they name, and none that is masked off. */
#include "kernels.h"

#include "ir/scalar.h"

#define WILD_OFFSET ((int64_t)1 << 50)

static span zeros(arena *a, ts_type type, int count) {
  return (span){arena_alloc(a, (size_t)count, ts_type_size(type)),
                (size_t)count * ts_type_size(type)};
}

static span numbers(arena *a, ts_type type, int count) {
  span elements = zeros(a, type, count);
  for (int i = 0; i < count; i++)
    scalar_store(type, elements.data, i, scalar_from_int(type, i + 1));
  return elements;
}

/* Checks on every setting, with a type of each size and kind. */
static void check_everywhere(arena *a, void (*check)(arena *a, const setting *s, ts_type type)) {
  static const ts_type types[] = {TS_F32, TS_F64, TS_F16, TS_I8, TS_BOOL};
  int count = 0;
  const setting *settings = runnable_settings(a, &count);
  for (int i = 0; i < count; i++)
    for (int j = 0; j < COUNT_OF(types); j++)
      check(a, &settings[i], types[j]);
}

/* Runs a kernel from `count` numbers in buffer 0 to buffer 1, and checks that it copied them. */
static void check_copy(arena *a, const setting *s, ts_type type, int count, int64_t tasks,
                       const statement *body) {
  span from = numbers(a, type, count), to = zeros(a, type, count);
  loop_kernel k = kernel_of(a, 2, (ts_type[]){type, type}, tasks, body);
  run_kernel(a, &k, &s->target, (span[]){from, to});
  assert_memory_equal(from.data, to.data, to.bytes);
}

static const statement *copy(arena *a, ts_type type, int lanes, const expr *offset,
                             const expr *mask) {
  return statement_write(a, 1, offset, expr_read(a, type, lanes, 0, offset, mask), mask);
}

static const expr *first_lanes(arena *a, int lanes, const expr *count) {
  return expr_make(a, OP_FIRST_LANES, TS_BOOL, lanes, 0, 1, &count);
}

/* The count of the mask runs from above the lanes to below zero. */
static void check_moving_mask(arena *a, const setting *s, ts_type type) {
  int count = 2 * s->lanes + 1;
  const expr *offset = task_offset(a, s->lanes);
  const expr *left = expr_binary(a, OP_SUB, expr_index(a, count), offset);
  check_copy(a, s, type, count, 5, copy(a, type, s->lanes, offset, first_lanes(a, s->lanes, left)));
}

ARENA_TEST(a_computed_mask_stops_at_a_guard_page) { check_everywhere(a, check_moving_mask); }

static void check_constant_mask(arena *a, const setting *s, ts_type type) {
  int counts[] = {s->lanes - s->lanes / 4, s->lanes - 1};
  for (const int *count = counts; count < counts + COUNT_OF(counts); count++) {
    const expr *mask = first_lanes(a, s->lanes, expr_index(a, *count));
    check_copy(a, s, type, *count, 1, copy(a, type, s->lanes, expr_index(a, 0), mask));
  }
}

ARENA_TEST(a_constant_mask_stops_at_a_guard_page) { check_everywhere(a, check_constant_mask); }

/* Writes `count` numbers, each narrowed from the type `from`, under a constant mask. */
static void check_narrowed(arena *a, const setting *s, ts_type from, ts_type type, int count) {
  const expr *start = expr_index(a, 0), *mask = first_lanes(a, s->lanes, expr_index(a, count));
  const expr *wide = expr_read(a, from, s->lanes, 0, start, NULL);
  const expr *value = expr_cast(a, type, expr_binary(a, OP_MUL, wide, wide));
  loop_kernel k =
      kernel_of(a, 2, (ts_type[]){from, type}, 1, statement_write(a, 1, start, value, mask));
  span to = zeros(a, type, count);
  run_kernel(a, &k, &s->target, (span[]){numbers(a, from, s->lanes), to});
  for (int64_t i = 1; i <= count; i++)
    assert_int_equal(scalar_load(type, to.data, i - 1).integer,
                     scalar_from_int(type, i * i).integer);
}

ARENA_TEST(a_narrowed_value_in_a_lone_lane_stops_at_a_guard_page) {
  static const ts_type pairs[][2] = {{TS_F32, TS_BF16}, {TS_I32, TS_I8}, {TS_I64, TS_I32}};
  int count = 0;
  const setting *settings = runnable_settings(a, &count);
  for (const setting *s = settings; s < settings + count; s++)
    for (int i = 0; i < COUNT_OF(pairs) && s->lanes > 1; i++) {
      check_narrowed(a, s, pairs[i][0], pairs[i][1], 1);
      check_narrowed(a, s, pairs[i][0], pairs[i][1], s->lanes / 2 + 1);
    }
}

static void check_selected_zeros(arena *a, const setting *s, ts_type type) {
  int count = s->lanes - s->lanes / 4;
  const expr *start = expr_index(a, 0), *mask = first_lanes(a, s->lanes, expr_index(a, count));
  const expr *value = expr_select(a, mask, expr_read(a, type, s->lanes, 0, start, mask),
                                  expr_broadcast(a, expr_scalar(a, type, (scalar){0}), s->lanes));
  loop_kernel k =
      kernel_of(a, 2, (ts_type[]){type, type}, 1, statement_write(a, 1, start, value, NULL));
  span to = numbers(a, type, s->lanes);
  run_kernel(a, &k, &s->target, (span[]){numbers(a, type, s->lanes), to});
  for (int i = 0; i < s->lanes; i++)
    assert_int_equal(scalar_load(type, to.data, i).integer,
                     scalar_from_int(type, i < count ? i + 1 : 0).integer);
}

ARENA_TEST(zeros_take_the_place_of_what_a_constant_mask_leaves_out) {
  check_everywhere(a, check_selected_zeros);
}

static void check_scalar_mask(arena *a, const setting *s, ts_type type) {
  const expr *task = expr_axis(a, 0), *offset = expr_by(a, OP_MUL, task, WILD_OFFSET);
  const statement *steps[] = {statement_prefetch(a, 0, offset),
                              copy(a, type, s->lanes, offset, expr_by(a, OP_EQ, task, 0))};
  check_copy(a, s, type, s->lanes, 3, statement_block(a, 2, steps));
}

ARENA_TEST(a_scalar_mask_allows_a_wild_offset) { check_everywhere(a, check_scalar_mask); }

static const expr *index_vector(arena *a, int lanes, int64_t value) {
  return expr_broadcast(a, expr_index(a, value), lanes);
}

/* Task t moves elements t, t + 3, t + 6 and so on, but for the last lane of the last task. */
static void check_strided(arena *a, const setting *s, ts_type type) {
  int count = 3 * s->lanes - 1;
  const expr *lane = expr_make(a, OP_LANE, TS_I64, s->lanes, 0, 0, NULL);
  const expr *offset = expr_binary(a, OP_ADD, expr_broadcast(a, expr_axis(a, 0), s->lanes),
                                   expr_binary(a, OP_MUL, lane, index_vector(a, s->lanes, 3)));
  const expr *mask = expr_binary(a, OP_LT, offset, index_vector(a, s->lanes, count));
  check_copy(a, s, type, count, 3, copy(a, type, s->lanes, offset, mask));
}

ARENA_TEST(a_masked_gather_and_scatter_stop_at_a_guard_page) { check_everywhere(a, check_strided); }

/* A tensor intrinsic's tile has up to 256 elements. */
ARENA_TEST(a_scatter_of_over_64_lanes_writes_just_those_that_its_mask_leaves_on) {
  enum { LANES = 128, WRITTEN = 70 };
  const expr *lane = expr_make(a, OP_LANE, TS_I64, LANES, 0, 0, NULL);
  const expr *offset = expr_binary(a, OP_MUL, lane, index_vector(a, LANES, 2));
  const statement *write = statement_write(a, 0, offset, index_vector(a, LANES, 7),
                                           first_lanes(a, LANES, expr_index(a, WRITTEN)));
  loop_kernel k = kernel_of(a, 1, (ts_type[]){TS_I64}, 1, write);
  target plainest = plainest_target(a);
  int64_t cells[2 * LANES] = {0};
  run_kernel(a, &k, &plainest, &SPAN_OF(cells));
  for (int i = 0; i < COUNT_OF(cells); i++)
    assert_int_equal(cells[i], i % 2 == 0 && i < 2 * WRITTEN ? 7 : 0);
}

static void check_widened(arena *a, const setting *s, ts_type type) {
  const expr *lane = expr_make(a, OP_LANE, TS_I64, s->lanes, 0, 0, NULL);
  const expr *offset = expr_binary(a, OP_MUL, lane, index_vector(a, s->lanes, 3));
  const expr *wide = expr_cast(a, TS_I64, expr_read(a, type, s->lanes, 0, offset, NULL));
  loop_kernel k = kernel_of(a, 2, (ts_type[]){type, TS_I64}, 1,
                            statement_write(a, 1, expr_index(a, 0), wide, NULL));
  int64_t written[MAX_LANES];
  run_kernel(a, &k, &s->target, (span[]){numbers(a, type, 3 * s->lanes), SPAN_OF(written)});
  for (int i = 0; i < s->lanes; i++)
    assert_int_equal(written[i], type == TS_I8 ? (int8_t)(3 * i + 1) : 3 * i + 1);
}

ARENA_TEST(gathered_narrow_integers_widen_to_indices) {
  int count = 0;
  const setting *settings = runnable_settings(a, &count);
  for (int i = 0; i < count; i++)
    for (ts_type *type = (ts_type[]){TS_U8, TS_I8, TS_U16, 0}; *type; type++)
      check_widened(a, &settings[i], *type);
}

static void check_lookup(arena *a, const setting *s, ts_type type) {
  int64_t indices[MAX_LANES];
  for (int i = 0; i < s->lanes; i++)
    indices[i] = (5 * i + 3) % s->lanes;
  const expr *start = expr_index(a, 0), *index = expr_read(a, TS_I64, s->lanes, 3, start, NULL);
  const statement *writes[] = {
      statement_write(a, 1, start, expr_read(a, type, s->lanes, 0, index, NULL), NULL),
      statement_write(a, 2, index, expr_read(a, type, s->lanes, 0, start, NULL), NULL)};
  loop_kernel k =
      kernel_of(a, 4, (ts_type[]){type, type, type, TS_I64}, 1, statement_block(a, 2, writes));
  span table = numbers(a, type, s->lanes);
  int64_t gathered[MAX_LANES], scattered[MAX_LANES];
  run_kernel(a, &k, &s->target,
             (span[]){table, SPAN_OF(gathered), SPAN_OF(scattered), SPAN_OF(indices)});
  for (int i = 0; i < s->lanes; i++) {
    assert_int_equal(scalar_load(type, gathered, i).integer,
                     scalar_load(type, table.data, indices[i]).integer);
    assert_int_equal(scalar_load(type, scattered, indices[i]).integer,
                     scalar_load(type, table.data, i).integer);
  }
}

ARENA_TEST(offsets_may_come_from_a_buffer) { check_everywhere(a, check_lookup); }

/* Puts a vector of 0s before the numbers and a vector of 9s after them. */
static void check_padding(arena *a, const setting *s, ts_type type) {
  const expr *task = expr_axis(a, 0), *inside = expr_by(a, OP_EQ, task, 1);
  const expr *offset = task_offset(a, s->lanes);
  const expr *read = expr_read(a, type, s->lanes, 0, expr_by(a, OP_ADD, offset, -s->lanes), inside);
  const statement *sides[2];
  for (int i = 0; i < 2; i++) {
    const expr *fill = expr_scalar(a, type, scalar_from_int(type, i ? 9 : 0));
    sides[i] = statement_write(
        a, 1, offset, expr_select(a, inside, read, expr_broadcast(a, fill, s->lanes)), NULL);
  }
  loop_kernel k = kernel_of(a, 2, (ts_type[]){type, type}, 3,
                            statement_if(a, expr_by(a, OP_LT, task, 2), sides[0], sides[1]));
  span padded = numbers(a, type, 3 * s->lanes);
  run_kernel(a, &k, &s->target, (span[]){numbers(a, type, s->lanes), padded});
  for (int i = 0; i < 3 * s->lanes; i++) {
    int expected = i < s->lanes ? 0 : i < 2 * s->lanes ? i - s->lanes + 1 : 9;
    assert_int_equal(scalar_load(type, padded.data, i).integer,
                     scalar_from_int(type, expected).integer);
  }
}

ARENA_TEST(padding_selects_its_fill) { check_everywhere(a, check_padding); }

ARENA_TEST(any_byte_but_zero_reads_as_true) {
  uint8_t bytes[] = {0, 1, 2, 0x80}, written[4];
  loop_kernel k = kernel_of(a, 2, (ts_type[]){TS_BOOL, TS_BOOL}, 1,
                            copy(a, TS_BOOL, 4, expr_index(a, 0), NULL));
  target plainest = plainest_target(a);
  run_kernel(a, &k, &plainest, (span[]){SPAN_OF(bytes), SPAN_OF(written)});
  assert_memory_equal(written, ((uint8_t[]){0, 1, 1, 1}), 4);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_computed_mask_stops_at_a_guard_page),
      cmocka_unit_test(a_constant_mask_stops_at_a_guard_page),
      cmocka_unit_test(a_narrowed_value_in_a_lone_lane_stops_at_a_guard_page),
      cmocka_unit_test(zeros_take_the_place_of_what_a_constant_mask_leaves_out),
      cmocka_unit_test(a_scalar_mask_allows_a_wild_offset),
      cmocka_unit_test(a_masked_gather_and_scatter_stop_at_a_guard_page),
      cmocka_unit_test(a_scatter_of_over_64_lanes_writes_just_those_that_its_mask_leaves_on),
      cmocka_unit_test(gathered_narrow_integers_widen_to_indices),
      cmocka_unit_test(offsets_may_come_from_a_buffer),
      cmocka_unit_test(padding_selects_its_fill),
      cmocka_unit_test(any_byte_but_zero_reads_as_true),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
