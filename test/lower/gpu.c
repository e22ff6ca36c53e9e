/* A GPU's tiles, pipelines, tensor cores and folds agree with the interpreter in emulation, and do
 * not once a barrier or a wait is taken out. */
#include "lower/differential.h"
#include "lower/random_schedule.h"
#include "schedule/trace.h"
#include "support/building.h"

#include <stdlib.h>
#include <string.h>

typedef struct precision {
  ts_type data, weights, sum;
  uint32_t allowed;
} precision;

static const precision precisions[] = {{TS_F16, TS_F16, TS_F32},
                                       {TS_BF16, TS_BF16, TS_F32},
                                       {TS_F32, TS_F32, TS_F32, TS_TF32_PRODUCTS},
                                       {TS_U8, TS_I8, TS_I32},
                                       {TS_I8, TS_I8, TS_I32},
                                       {TS_F16, TS_F16, TS_F32},
                                       {TS_F32, TS_F32, TS_F32}};

typedef struct maker {
  arena *arena;
  random_state random;
  ts_builder *builder;
  precision precision;
  target target;
  const char *context;
} maker;

static maker maker_of(arena *a, uint64_t seed) {
  return (maker){a,
                 {seed},
                 ts_builder_create(),
                 precisions[seed % COUNT_OF(precisions)],
                 target_with_lanes(a, seed % 2 ? 8 : 16),
                 arena_format(a, "seed %llu", (unsigned long long)seed)};
}

static int64_t between(maker *m, int64_t low, int64_t high) {
  return low + random_below(&m->random, high - low + 1);
}

/* Most are multiples of a vector, since only those are copied asynchronously. */
static int64_t any_extent(maker *m, int64_t low, int64_t high) {
  int64_t extent = between(m, low, high);
  return between(m, 0, 2) ? (extent + 15) / 16 * 16 : extent;
}

static ts_tensor weights(maker *m, const char *name, uint32_t rank, const int64_t *extents) {
  int64_t count = 1;
  for (uint32_t d = 0; d < rank; d++)
    count *= extents[d];
  ts_type type = m->precision.weights;
  return between(m, 0, 1) ? ts_constant(m->builder, name, type, rank, extents,
                                        random_elements(m->arena, type, count, &m->random))
                          : ts_input(m->builder, name, type, rank, extents);
}

static ts_expr times(const maker *m, ts_expr x, ts_expr y) {
  ts_builder *b = m->builder;
  return ts_mul(b, ts_cast(b, m->precision.sum, x), ts_cast(b, m->precision.sum, y));
}

static ts_expr zero_of(ts_builder *b, ts_type type) { return ts_cast(b, type, ts_index(b, 0)); }

/* Either factor may be transposed. */
static ts_tensor multiply(maker *m, int64_t batch, int64_t rows, int64_t columns, int64_t terms) {
  ts_builder *b = m->builder;
  bool turned[] = {!between(m, 0, 2), !between(m, 0, 1)};
  ts_tensor x = ts_input(b, "x", m->precision.data,
                         SHAPE(batch, turned[0] ? terms : rows, turned[0] ? rows : terms));
  ts_tensor w = weights(m, "w", SHAPE(turned[1] ? columns : terms, turned[1] ? terms : columns));
  ts_expr n = ts_axis(b, batch), i = ts_axis(b, rows), j = ts_axis(b, columns),
          r = ts_axis(b, terms);
  ts_expr product = times(m, TS_AT(b, x, n, turned[0] ? r : i, turned[0] ? i : r),
                          TS_AT(b, w, turned[1] ? j : r, turned[1] ? r : j));
  return TS_COMPUTE(b, TS_SUM(b, product, r), n, i, j);
}

static void build_matmul(maker *m) {
  ts_builder *b = m->builder;
  int64_t size[] = {between(m, 1, 2), any_extent(m, 9, 50), any_extent(m, 5, 40),
                    any_extent(m, 9, 130)};
  ts_tensor sums = multiply(m, size[0], size[1], size[2], size[3]);
  ts_tensor bias = ts_input(b, "bias", m->precision.sum, SHAPE(size[2]));
  ts_expr n = ts_axis(b, size[0]), i = ts_axis(b, size[1]), j = ts_axis(b, size[2]);
  ts_expr y = ts_add(b, TS_AT(b, sums, n, i, j), TS_AT(b, bias, j));
  y = ts_cast(b, m->precision.data, ts_max(b, y, zero_of(b, m->precision.sum)));
  ts_output(b, "y", between(m, 0, 2) ? TS_COMPUTE(b, y, n, i, j) : TS_COMPUTE(b, y, j, n, i));
}

/* Channels last, and padded on both sides of one axis. */
static void build_convolution(maker *m) {
  ts_builder *b = m->builder;
  int64_t size[] = {between(m, 2, 4), between(m, 5, 12), any_extent(m, 3, 20),
                    any_extent(m, 8, 24)};
  ts_tensor x = ts_input(b, "x", m->precision.data, SHAPE(size[0], size[1], size[2]));
  ts_tensor w = weights(m, "w", SHAPE(size[3], 3, size[2]));
  ts_expr n = ts_axis(b, size[0]), i = ts_axis(b, size[1] + 2), c = ts_axis(b, size[2]);
  ts_expr inside = ts_binary(b, TS_AND, ts_binary(b, TS_GT, i, ts_index(b, 0)),
                             ts_binary(b, TS_LE, i, ts_index(b, size[1])));
  ts_expr element = TS_AT(b, x, n, ts_sub(b, i, ts_index(b, 1)), c);
  x = TS_COMPUTE(b, ts_select(b, inside, element, zero_of(b, m->precision.data)), n, i, c);
  ts_expr at = ts_axis(b, size[1]), f = ts_axis(b, size[3]), r = ts_axis(b, 3);
  ts_expr product = times(m, TS_AT(b, x, n, ts_add(b, at, r), c), TS_AT(b, w, f, r, c));
  ts_output(b, "y", TS_COMPUTE(b, TS_SUM(b, product, r, c), n, at, f));
}

/* The first sums are rounded between, and the least change in them may change that rounding. So the
 * results are rounded as coarsely. */
static void build_two_products(maker *m) {
  ts_builder *b = m->builder;
  int64_t size[] = {any_extent(m, 16, 60), any_extent(m, 8, 40), any_extent(m, 8, 40),
                    any_extent(m, 8, 30)};
  ts_tensor first = multiply(m, 1, size[0], size[1], size[2]);
  ts_tensor v = weights(m, "v", SHAPE(size[1], size[3]));
  ts_expr i = ts_axis(b, size[0]), j = ts_axis(b, size[1]), k = ts_axis(b, size[3]);
  ts_expr hidden = ts_max(b, TS_AT(b, first, ts_index(b, 0), i, j), zero_of(b, m->precision.sum));
  ts_tensor rounded = TS_COMPUTE(b, ts_cast(b, m->precision.data, hidden), i, j);
  ts_expr sum = TS_SUM(b, times(m, TS_AT(b, rounded, i, j), TS_AT(b, v, j, k)), j);
  ts_output(
      b, "y",
      TS_COMPUTE(b, ts_cast(b, m->precision.allowed ? TS_F16 : m->precision.data, sum), i, k));
}

static void build_normalization(maker *m) {
  ts_builder *b = m->builder;
  int64_t rows = between(m, 1, 9), length = any_extent(m, 9, between(m, 0, 1) ? 100 : 3000);
  ts_tensor x = ts_input(b, "x", m->precision.data, SHAPE(rows, length));
  ts_expr i = ts_axis(b, rows), j = ts_axis(b, length);
  ts_expr value = ts_cast(b, TS_F32, TS_AT(b, x, i, j));
  ts_expr excess = ts_sub(b, value, ts_reduce(b, TS_MAX, value, TS_LIST(j)));
  ts_tensor powers = TS_COMPUTE(b, ts_unary(b, TS_EXP, excess), i, j);
  ts_expr power = TS_AT(b, powers, i, j);
  ts_expr mean = ts_mul(b, TS_SUM(b, power, j), ts_float(b, TS_F32, 1.0 / (double)length));
  ts_output(b, "y", TS_COMPUTE(b, ts_binary(b, TS_DIV, power, mean), i, j));
}

/* What the kernels must have used between them. */
static struct {
  const char *text;
  int count;
} sightings[] = {{"f32.f16.f16"}, {"f32.bf16.bf16"}, {"f32.tf32.tf32"},
                 {"s32.u8.s8"},   {"x4.shared"},     {".trans"},
                 {"cp.async.cg"}, {"shfl.sync"},     {"bar.sync"}};

static void check_trace(maker *m, const program *p, const char *trace) {
  image code = assert_agrees(m->arena, p, trace, &m->target, &m->random, m->context);
  for (int i = 0; i < COUNT_OF(sightings); i++)
    sightings[i].count += strstr((const char *)code.code, sightings[i].text) != NULL;
}

static const program *rewritten(maker *m) {
  return rewrite_program(m->arena, finish_in(m->arena, m->builder)->program, m->target.features,
                         m->precision.allowed);
}

static void check_space(arena *a, void *seed) {
  static void (*const builders[])(maker *) = {build_matmul, build_convolution, build_two_products,
                                              build_matmul, build_normalization};
  maker m = maker_of(a, *(uint64_t *)seed);
  builders[*(uint64_t *)seed % COUNT_OF(builders)](&m);
  const ts_space *space = space_create(a, rewritten(&m), &(setting){m.target, 1});
  check_trace(&m, space->program, space_trace(a, space, space->start));
  check_trace(&m, space->program, space_trace(a, space, random_point(a, space, &m.random)));
}

TEST(products_and_folds_agree_all_over_their_spaces) {
  int seeds = for_each_seed(84, check_space);
  for (int i = 0; i < COUNT_OF(sightings) && seeds > 10; i++)
    if (!sightings[i].count)
      fail_msg("no kernel had %s", sightings[i].text);
}

/* ---- Tensor cores under schedules that no rule makes ---- */

/* Gives the loops over blocks, warps, steps, lanes and a lane's two lines. */
static void split_lines(schedule *s, int name, int axis, const int64_t counts[2], int loops[5]) {
  int64_t lines = axis == ROLE_ROW ? 16 : 8;
  split blocks = schedule_split(s, name, axis, counts[0] * counts[1] * lines);
  split warps = schedule_split(s, name, blocks.inner, counts[1] * lines);
  split steps = schedule_split(s, name, warps.inner, lines);
  split last = schedule_split(s, name, steps.inner, axis == ROLE_ROW ? 8 : 2);
  memcpy(loops,
         (int[]){blocks.outer, warps.outer, steps.outer, axis == ROLE_ROW ? last.inner : last.outer,
                 axis == ROLE_ROW ? last.outer : last.inner},
         5 * sizeof *loops);
}

/* Leaves it in global memory, inlines it, or has any number of threads copy it to shared memory. */
static bool place_matrix(maker *m, schedule *s, int name, place turns) {
  int64_t choice = between(m, 0, 5);
  if (choice == 0)
    schedule_inline(s, name);
  if (choice <= 1)
    return false;
  schedule_compute_at(s, name, turns.stage, turns.loop);
  if (between(m, 0, 1))
    schedule_space_rows(s, name, 1 << between(m, 0, 4));
  split vectors = schedule_split(s, name, 2, 1 << between(m, 0, 3));
  schedule_vectorize(s, name, vectors.inner);
  int all = schedule_fuse(s, name, 1, vectors.outer);
  schedule_bind(s, name, schedule_split(s, name, all, between(m, 1, 150)).inner);
  return true;
}

static const char *random_mma(maker *m, const program *p, int sum) {
  schedule *s = schedule_create(m->arena, p, NULL);
  int64_t counts[2][2], step = type_is_half(m->precision.data) ? 16 : 8, steps = between(m, 1, 2);
  for (int i = 0; i < 4; i++)
    counts[i / 2][i % 2] = between(m, 1, 2);
  matmul_form form = {(int)between(m, 0, 1),
                      16 * counts[0][0] * counts[0][1],
                      8 * counts[1][0] * counts[1][1],
                      step * steps,
                      .term_count = 1,
                      {3}};
  form.turned = (int)between(m, 0, 3);
  int left = schedule_as_matmul(s, sum, &form), name = left + 2, rows[5], columns[5];
  split_lines(s, name, ROLE_ROW, counts[0], rows);
  split_lines(s, name, ROLE_COLUMN, counts[1], columns);
  split turns = schedule_split(s, name, MATRIX_ROLES, form.terms);
  split terms = schedule_split(s, name, turns.inner, step);
  int order[] = {rows[0],     columns[0], turns.outer, rows[1], columns[1], rows[3],    columns[3],
                 terms.outer, rows[2],    columns[2],  rows[4], columns[4], terms.inner};
  schedule_reorder(s, name, COUNT_OF(order), order);
  schedule_parallel(s, name,
                    schedule_fuse(s, name, schedule_fuse(s, name, 0, rows[0]), columns[0]));
  for (int i = 3; i < 7; i++)
    schedule_bind(s, name, order[i]);
  for (int i = 7; i < 10; i++)
    if (between(m, 0, 1))
      schedule_unroll(s, name, order[i]);
  schedule_mma(s, name, rows[4]);
  int staged = 0;
  for (int which = 0; which < 2; which++)
    staged += place_matrix(m, s, left + which, (place){name, turns.outer});
  if (staged && between(m, 0, 2))
    schedule_pipeline(s, name, turns.outer, (int)between(m, 2, 4));
  return schedule_trace(s);
}

static void check_mma(arena *a, void *seed) {
  maker m = maker_of(a, *(uint64_t *)seed);
  m.precision.allowed = TS_TF32_PRODUCTS;
  int64_t size[] = {between(&m, 1, 2), any_extent(&m, 9, 40), any_extent(&m, 9, 30),
                    any_extent(&m, 9, 100)};
  ts_output(m.builder, "y", multiply(&m, size[0], size[1], size[2], size[3]));
  const program *p = rewritten(&m);
  const stage *sum = p->stages;
  while (!sum->combiner || !op_is_product(sum->values[0]->op))
    sum++;
  check_trace(&m, p, random_mma(&m, p, sum->results[0]));
}

TEST(tensor_cores_agree_wherever_their_factors_lie) { for_each_seed(84, check_mma); }

/* ---- The parts of a shared tile that nobody writes ---- */

ARENA_TEST(a_select_does_not_read_past_the_end_of_a_cut_tile) {
  maker m = maker_of(a, 0);
  ts_builder *b = m.builder;
  ts_tensor x = ts_input(b, "x", TS_F32, SHAPE(19));
  ts_expr i = ts_axis(b, 32), inside = ts_binary(b, TS_LT, i, ts_index(b, 19));
  ts_output(b, "y", TS_COMPUTE(b, ts_select(b, inside, TS_AT(b, x, i), zero_of(b, TS_F32)), i));
  check_trace(&m, finish_in(a, b)->program,
              "tensorsched-trace 1\ncache_read t1 t0\nsplit t1 l0 16\ncompute_at t2 t1 l1\n"
              "bind t2 l0\nparallel t1 l1\n");
}

ARENA_TEST(a_column_is_read_without_the_gaps_between_rows) {
  maker m = maker_of(a, 0);
  ts_builder *b = m.builder;
  ts_tensor x = ts_input(b, "x", TS_F32, SHAPE(4, 3));
  ts_expr i = ts_axis(b, 3), j = ts_axis(b, 4);
  ts_output(b, "y", TS_COMPUTE(b, TS_AT(b, x, j, i), i, j));
  check_trace(&m, finish_in(a, b)->program,
              "tensorsched-trace 1\ncache_read t1 t0\ncompute_at t2 t1 l0\nspace_rows t2 5\n"
              "bind t2 l0\nvectorize t1 l1\n");
}

/* ---- Sabotage ---- */

/* Blanks each such instruction in turn, and expects these words each time. */
static void check_each_is_needed(arena *a, const char *trace, const char *instruction,
                                 const char *report) {
  maker m = maker_of(a, 0);
  ts_builder *b = m.builder;
  ts_tensor x = ts_input(b, "x", TS_F32, SHAPE(8, 32)), w = ts_input(b, "w", TS_F32, SHAPE(32, 8));
  ts_output(b, "y", ts_matmul(b, x, w));
  const program *p = finish_in(a, b)->program;
  trace =
      arena_format(a,
                   "tensorsched-trace 1\ncache_read t2 t0\nsplit t2 l2 8\nreorder t2 l3 l0 l1 l4\n"
                   "compute_at t3 t2 l3\nbind t2 l0\nbind t2 l1\nbind t3 l0\nbind t3 l1\n%s",
                   trace);
  image sound = assert_agrees(a, p, trace, &m.target, &m.random, instruction);
  const char *text = (const char *)sound.code;
  assert_non_null(strstr(text, instruction));
  for (const char *at = text; (at = strstr(at, instruction)); at++) {
    char *damaged = arena_copy(a, text, sound.code_size, 1);
    memset(damaged + (at - text), ' ', strcspn(at, ";") + 1);
    assert_sabotage_reported(p, sound, damaged, report);
  }
}

ARENA_TEST(each_barrier_and_wait_of_a_generated_kernel_is_missed) {
  check_each_is_needed(a, "", "bar.sync", "shared memory");
  check_each_is_needed(a, "pipeline t2 l3 3\n", "bar.sync", "shared memory");
  check_each_is_needed(a, "pipeline t2 l3 3\n", "cp.async.wait_group", "has waited");
  check_each_is_needed(a, "pipeline t2 l3 2\n", "cp.async.commit_group", "has waited");
}

int main(int argc, char **argv) {
  setenv("TENSORSCHED_CPU", "cuda", true);
  if (argc > 1)
    cmocka_set_test_filter(argv[1]);
  const struct CMUnitTest tests[] = {
      differential_test(products_and_folds_agree_all_over_their_spaces),
      differential_test(tensor_cores_agree_wherever_their_factors_lie),
      differential_test(a_select_does_not_read_past_the_end_of_a_cut_tile),
      differential_test(a_column_is_read_without_the_gaps_between_rows),
      differential_test(each_barrier_and_wait_of_a_generated_kernel_is_missed),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
