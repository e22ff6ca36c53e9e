/* Operators large enough for full tiles, blocks and slices agree with the interpreter all over
 * their spaces, and get the code that speed needs. */
#include "graph/winograd.h"
#include "lower/differential.h"
#include "lower/lower.h"
#include "lower/random_schedule.h"
#include "support/building.h"

#include "support/cpu.h"
#include <string.h>

typedef struct maker {
  arena *arena;
  random_state random;
  ts_builder *builder;
} maker;

static int64_t between(maker *m, int64_t low, int64_t high) {
  return low + random_below(&m->random, high - low + 1);
}

static ts_tensor given(maker *m, const char *name, bool constant, uint32_t rank,
                       const int64_t *extents) {
  int64_t count = 1;
  for (uint32_t d = 0; d < rank; d++)
    count *= extents[d];
  return constant ? ts_constant(m->builder, name, TS_F32, rank, extents,
                                random_elements(m->arena, TS_F32, count, &m->random))
                  : ts_input(m->builder, name, TS_F32, rank, extents);
}

/* Either operand may be constant or transposed, and a bias and a ReLU follow. */
static void build_matmul(maker *m) {
  ts_builder *b = m->builder;
  int64_t rows = between(m, 1, 45), columns = between(m, 1, 100), terms = between(m, 1, 270);
  bool turned[] = {!between(m, 0, 3), !between(m, 0, 2)};
  ts_tensor x =
      given(m, "x", !between(m, 0, 5), SHAPE(turned[0] ? terms : rows, turned[0] ? rows : terms));
  ts_tensor w = given(m, "w", between(m, 0, 1),
                      SHAPE(turned[1] ? columns : terms, turned[1] ? terms : columns));
  ts_tensor bias = given(m, "bias", false, SHAPE(columns));
  ts_expr i = ts_axis(b, rows), j = ts_axis(b, columns), r = ts_axis(b, terms);
  ts_expr product = ts_mul(b, TS_AT(b, x, turned[0] ? r : i, turned[0] ? i : r),
                           TS_AT(b, w, turned[1] ? j : r, turned[1] ? r : j));
  ts_expr sum = ts_add(b, TS_SUM(b, product, r), TS_AT(b, bias, j));
  ts_output(b, "y", TS_COMPUTE(b, ts_max(b, sum, ts_float(b, TS_F32, 0)), i, j));
}

static ts_tensor convolve(maker *m, ts_tensor x, const char *name, int64_t from, int64_t to) {
  int64_t groups = to % from == 0 && between(m, 0, 1) ? from : 1;
  int64_t strides[] = {between(m, 1, 2), between(m, 1, 2)};
  int64_t pads[] = {between(m, 0, 1), between(m, 1, 2), 1, 1};
  int64_t window[] = {between(m, 1, 2), between(m, 1, 3)};
  ts_tensor w = given(m, name, true, SHAPE(to, from / groups, window[0], window[1]));
  return ts_conv(m->builder, x, w,
                 &(ts_conv_options){TS_CONV_OPTIONS_SIZE, (uint32_t)groups, strides, NULL, pads});
}

/* Three in a row, so that the middle one is channel-last on both sides. */
static void build_convolutions(maker *m) {
  int64_t channels[] = {between(m, 1, 4), between(m, 16, 34), between(m, 17, 40),
                        between(m, 1, 37)};
  channels[2] = between(m, 0, 2) ? channels[2] : channels[1];
  int64_t size[] = {between(m, 1, 2), between(m, 1, 6), between(m, 3, 19)};
  ts_tensor x = given(m, "x", false, SHAPE(size[0], channels[0], size[1], size[2]));
  static const char *const names[] = {"first", "second", "third"};
  for (int i = 0; i < 3; i++)
    x = convolve(m, x, names[i], channels[i], channels[i + 1]);
  ts_output(m->builder, "y", x);
}

/* Long enough to be shared between threads when there are few rows. */
static void build_row_maxima(maker *m) {
  ts_builder *b = m->builder;
  int64_t rows = between(m, 0, 1) ? 1 : between(m, 2, 11), runs = between(m, 1, 20);
  int64_t length = between(m, 1, 40000 / rows / runs);
  ts_tensor x = given(m, "x", false, SHAPE(rows, runs, length));
  ts_expr i = ts_axis(b, rows), r = ts_axis(b, runs), s = ts_axis(b, length);
  ts_output(b, "y", TS_COMPUTE(b, ts_reduce(b, TS_MAX, TS_AT(b, x, i, r, s), TS_LIST(r, s)), i));
}

static void check_operator(arena *a, void *data) {
  static void (*const builders[])(maker *) = {build_matmul, build_convolutions, build_matmul,
                                              build_convolutions, build_row_maxima};
  uint64_t seed = *(uint64_t *)data;
  maker m = {a, {seed}, ts_builder_create()};
  builders[seed % COUNT_OF(builders)](&m);
  const plan *kernels = plan_program(a, finish_in(a, m.builder)->program);
  setting where = {target_with_lanes(a, seed % 2 ? 8 : 16), (int)between(&m, 1, 3),
                   between(&m, 0, 1)};
  const char *context = arena_format(a, "seed %llu", (unsigned long long)seed);
  for (int k = 0; k < kernels->kernel_count; k++) {
    const ts_space *space = space_create(a, kernels->kernels[k].program, &where);
    for (int i = 0; i < 3; i++) {
      const uint32_t *point = i ? random_point(a, space, &m.random) : space->start;
      assert_agrees(a, space->program, space_trace(a, space, point), &where.target, &m.random,
                    context);
    }
  }
}

TEST(operators_agree_all_over_their_spaces) { for_each_seed(SWEPT(40, 5), check_operator); }

/* ---- Kernels that run by bands ---- */

static const program *winograd_kernel(maker *m) {
  int64_t stride = between(m, 0, 2) ? 1 : 2, width = stride == 1 ? 3 : 7;
  int64_t channels = between(m, 8, 20) / stride, filters = between(m, 8, 36),
          height = between(m, 0, 2) ? width : 1;
  int64_t size[] = {between(m, 1, 2), between(m, 7, 18), between(m, 7, 18) + 14 * (stride - 1)};
  ts_tensor x = given(m, "x", false, SHAPE(size[0], channels, size[1 + (stride > 1)], size[2]));
  ts_tensor w = given(m, "w", true, SHAPE(filters, channels, height, width));
  ts_conv_options options = {TS_CONV_OPTIONS_SIZE, .strides = (int64_t[]){stride, stride},
                             .pads = (int64_t[]){1, 1, 1, 1}};
  ts_output(m->builder, "y", ts_conv(m->builder, x, w, &options));
  const program *p =
      plan_program(m->arena, finish_in(m->arena, m->builder)->program)->kernels->program;
  int points = height == 3 && between(m, 0, 1) ? 4 : stride > height ? 8 : 6;
  winograd_form form = winograd_rewrite(m->arena, p, points);
  assert_non_null(form.program);
  form.weights->data =
      winograd_weights(m->arena, &form, p->tensors[form.weights - form.program->tensors].data);
  return form.program;
}

static const program *convolution_chain(maker *m) {
  build_convolutions(m);
  return rewrite_program(m->arena, finish_in(m->arena, m->builder)->program, 0, 0);
}

static const program *attention_chain(maker *m) {
  ts_builder *b = m->builder;
  int64_t heads = between(m, 1, 3), rows = between(m, 9, 40), keys = between(m, 17, 70);
  ts_tensor q = given(m, "q", false, SHAPE(heads, rows, 5));
  ts_tensor scores = ts_matmul(b, q, given(m, "k", false, SHAPE(heads, 5, keys)));
  ts_expr h = ts_axis(b, heads), i = ts_axis(b, rows), j = ts_axis(b, keys);
  ts_expr score = TS_AT(b, scores, h, i, j);
  ts_expr excess = ts_sub(b, score, ts_reduce(b, TS_MAX, score, TS_LIST(j)));
  ts_tensor v = given(m, "v", false, SHAPE(heads, keys, 19));
  ts_output(b, "y", ts_matmul(b, TS_COMPUTE(b, excess, h, i, j), v));
  return rewrite_program(m->arena, finish_in(m->arena, b)->program, 0, 0);
}

static int banded_traces;

/* So small a cache makes bands of small tensors. */
static void check_bands(arena *a, void *data) {
  static const program *(*const builders[])(maker *) = {winograd_kernel, convolution_chain,
                                                        attention_chain};
  uint64_t seed = *(uint64_t *)data;
  maker m = {a, {seed}, ts_builder_create()};
  const program *p = builders[seed % COUNT_OF(builders)](&m);
  setting where = {target_with_lanes(a, seed % 2 ? 8 : 16), (int)between(&m, 1, 3)};
  where.target.cache_bytes[1] = 16 << 10;
  const ts_space *space = space_create(a, p, &where);
  for (int i = 0; i < 3; i++) {
    const char *trace = space_trace(a, space, i ? random_point(a, space, &m.random) : space->start);
    banded_traces += strstr(trace, ".bands ") && !strstr(trace, ".bands 1\n");
    assert_agrees(a, p, trace, &where.target, &m.random,
                  arena_format(a, "seed %llu", (unsigned long long)seed));
  }
}

TEST(banded_kernels_agree_all_over_their_spaces) {
  int seeds = for_each_seed(cpu_emulated() ? 36 : SWEPT(18, 6), check_bands);
  assert_true(banded_traces >= seeds || cpu_is_gpu());
}

/* A buffer ends where a page does, so one that is padded to 60 bytes past a boundary of 64 starts 4
 * bytes past another. */
static span four_bytes_past_a_boundary(arena *a, span given) {
  size_t bytes = given.bytes / 64 * 64 + 64 + 60;
  return (span){memcpy(arena_alloc(a, bytes, 1), given.data, given.bytes), bytes};
}

ARENA_TEST(buffers_that_start_4_bytes_past_a_boundary_give_the_same_result) {
  if (cpu_is_gpu())
    skip(); /* The runtime aligns a GPU's buffers, which runtime/cuda.c tests. */
  enum { SIDE = 64, BYTES = sizeof(float[SIDE][SIDE]) };
  maker m = {a, {1}, ts_builder_create()};
  ts_tensor x = given(&m, "x", false, SHAPE(SIDE, SIDE));
  ts_output(m.builder, "y", ts_matmul(m.builder, x, given(&m, "w", false, SHAPE(SIDE, SIDE))));
  const program *p = finish_in(a, m.builder)->program;
  for (int lanes = 8; lanes <= 16; lanes *= 2) {
    setting where = {target_with_lanes(a, lanes), 1};
    const ts_space *space = space_create(a, p, &where);
    image code =
        assert_agrees(a, p, space_trace(a, space, space->start), &where.target, &m.random, "");
    span aligned[3], shifted[3];
    for (int i = 0; i < 3; i++) {
      aligned[i] = (span){random_elements(a, TS_F32, BYTES / sizeof(float), &m.random), BYTES};
      shifted[i] = four_bytes_past_a_boundary(a, aligned[i]);
    }
    cpu_run(a, &code, aligned, true, false);
    cpu_run(a, &code, shifted, true, false);
    assert_memory_equal(aligned[2].data, shifted[2].data, BYTES);
  }
}

typedef struct census {
  int hot_loops, most_accumulators, impurities;
} census;

static void count_impurity(const expr *e, void *data) {
  census *c = data;
  c->impurities += e->op == OP_SELECT || e->op == OP_FLOOR_DIV || e->op == OP_FLOOR_MOD ||
                   (e->op == OP_READ && (read_mask(e) || e->args[0]->lanes > 1));
}

static void count_statement(const statement *s, void *data) {
  census *c = data;
  c->impurities += s->kind == STATEMENT_WRITE || s->kind == STATEMENT_IF;
}

/* A hot loop is one that adds to registers itself. */
static void survey_loop(const statement *s, void *data) {
  census *c = data;
  if (s->kind != STATEMENT_LOOP)
    return;
  const statement *body = s->children[0];
  int accumulators = 0;
  for (int i = 0; i < body->count; i++)
    accumulators += body->children[i]->kind == STATEMENT_SET &&
                    expr_has(body->children[i]->value, OP_REGISTER, body->children[i]->id);
  if (!accumulators)
    return;
  c->hot_loops++;
  c->most_accumulators = accumulators > c->most_accumulators ? accumulators : c->most_accumulators;
  statement_visit(body, count_statement, c);
  for (int i = 0; i < body->count; i++)
    if (body->children[i]->kind == STATEMENT_SET)
      expr_visit(body->children[i]->value, count_impurity, c);
}

static census census_of(arena *a, const program *p, const char *trace, const target *t) {
  const loop_kernel *k = lower(a, p, trace, t, NULL);
  census c = {0};
  for (int i = 0; i < k->phase_count; i++)
    statement_visit(k->phases[i].body, survey_loop, &c);
  return c;
}

static const program *prime_matmul(arena *a) {
  maker m = {a, {1}, ts_builder_create()};
  ts_tensor x = given(&m, "x", false, SHAPE(53, 67)), w = given(&m, "w", true, SHAPE(67, 83));
  ts_output(m.builder, "y", ts_matmul(m.builder, x, w));
  return finish_in(a, m.builder)->program;
}

ARENA_TEST(full_tiles_and_each_remainder_get_a_loop_with_no_test_mask_or_store) {
  const char *trace = "tensorsched-trace 1\n"
                      "split t2 l0 6\nsplit t2 l1 32\nreorder t2 l3 l5 l2 l4 l6\n"
                      "unroll t2 l4\nvectorize t2 l6\nlayout t1 d1/32 d0/1 d1/1\n";
  target t = target_with_lanes(a, 16);
  census c = census_of(a, prime_matmul(a), trace, &t);
  assert_int_equal(c.hot_loops, 4);
  assert_int_equal(c.most_accumulators, 12);
  assert_int_equal(c.impurities, 0);
  assert_agrees(a, prime_matmul(a), trace, &t, &(random_state){1}, "a hand-written schedule");
}

static void note_lanes(const statement *s, void *widths) {
  *(int *)widths |= s->kind == STATEMENT_SET ? s->value->lanes : 0;
}

ARENA_TEST(a_tile_of_one_and_a_half_vectors_has_accumulators_of_one_width) {
  maker m = {a, {1}, ts_builder_create()};
  ts_tensor x = given(&m, "x", false, SHAPE(56, 96)), w = given(&m, "w", true, SHAPE(96, 24));
  ts_output(m.builder, "y", ts_matmul(m.builder, x, w));
  const program *p = finish_in(a, m.builder)->program;
  setting where = {target_with_lanes(a, 16), 1};
  int widths = 0;
  statement_visit(lower(a, p, analytic_trace(a, p, &where), &where.target, NULL)->phases->body,
                  note_lanes, &widths);
  assert_int_equal(widths, 16);
}

/* The rules match structure, so a contraction that has no name gets a matmul's inner loop. */
ARENA_TEST(an_unforeseen_contraction_starts_with_a_register_tile) {
  maker m = {a, {1}, ts_builder_create()};
  ts_builder *b = m.builder;
  ts_tensor x = given(&m, "x", false, SHAPE(5, 3, 29, 21));
  ts_tensor w = given(&m, "w", true, SHAPE(70, 21, 3, 5));
  ts_expr h = ts_axis(b, 3), i = ts_axis(b, 29), j = ts_axis(b, 70);
  ts_expr r = ts_axis(b, 5), s = ts_axis(b, 21);
  ts_expr product = ts_mul(b, TS_AT(b, x, r, h, i, s), TS_AT(b, w, j, s, h, r));
  ts_output(b, "y", TS_COMPUTE(b, TS_SUM(b, product, r, s), i, h, j));
  const program *p = finish_in(a, b)->program;
  for (int lanes = 8; lanes <= 16; lanes *= 2) {
    setting where = {target_with_lanes(a, lanes), 1};
    const ts_space *space = space_create(a, p, &where);
    census c = census_of(a, p, space_trace(a, space, space->start), &where.target);
    assert_true(c.most_accumulators >= where.target.vector_registers * 5 / 8);
    assert_int_equal(c.impurities, 0);
  }
}

int main(int argc, char **argv) {
  if (argc > 1)
    cmocka_set_test_filter(argv[1]);
  const struct CMUnitTest anywhere[] = {
      differential_test(operators_agree_all_over_their_spaces),
      differential_test(banded_kernels_agree_all_over_their_spaces),
      differential_test(buffers_that_start_4_bytes_past_a_boundary_give_the_same_result),
  };
  const struct CMUnitTest at_set_widths[] = {
      cmocka_unit_test(a_tile_of_one_and_a_half_vectors_has_accumulators_of_one_width),
      differential_test(full_tiles_and_each_remainder_get_a_loop_with_no_test_mask_or_store),
      cmocka_unit_test(an_unforeseen_contraction_starts_with_a_register_tile),
  };
  return cmocka_run_group_tests(anywhere, NULL, NULL) ||
         (!cpu_emulated() && cmocka_run_group_tests(at_set_widths, NULL, NULL));
}
