/* Every operation on every type gives, on all pairs of edge values, what ir/scalar.h does. */
#include "kernels.h"

#include "base/integer.h"
#include "ir/scalar.h"

#include <float.h>
#include <math.h>

/* Each is used with both signs. */
static const double real_edges[] = {0,           DBL_TRUE_MIN,  FLT_TRUE_MIN, 0x1p-25,    0x1.8p-24,
                                    0x1.ffcp-15, 0x1.fffffep-2, 0.5,          0.75,       1,
                                    0x1.002p0,   0x1.006p0,     0x1.01p0,     0x1.03p0,   1.5,
                                    2.5,         127.5,         128,          255.5,      256,
                                    32768,       65504,         65520,        8388607.5,  8388609,
                                    0x1p31,      0x1p32,        0x1p52 - 0.5, 0x1p52 + 1, 0x1p63,
                                    0x1p64,      FLT_MAX,       DBL_MAX,      INFINITY,   NAN};
static const uint64_t integer_edges[] = {0,
                                         1,
                                         2,
                                         3,
                                         7,
                                         127,
                                         128,
                                         255,
                                         2049,
                                         32767,
                                         32768,
                                         65520,
                                         16777217,
                                         INT32_MAX,
                                         1ULL << 31,
                                         UINT32_MAX,
                                         (1ULL << 60) + (1ULL << 36) + 1,
                                         INT64_MAX,
                                         1ULL << 63};

/* Buffers 0 and 1 hold every pair of edge values, and each later one the results of a formula. */
typedef struct trial {
  setting setting;
  ts_type type;
  const expr *x, *y;
  const expr **formulas;
  int formula_count;
} trial;

static int edge_count(ts_type type) {
  return 2 * (type_is_float(type) ? COUNT_OF(real_edges) : COUNT_OF(integer_edges));
}

static scalar edge(ts_type type, int64_t index) {
  index %= edge_count(type);
  if (type_is_float(type))
    return scalar_from_double(type, index % 2 ? -real_edges[index / 2] : real_edges[index / 2]);
  uint64_t size = integer_edges[index / 2];
  return scalar_from_int(type, (int64_t)(index % 2 ? -size : size));
}

static scalar evaluate(const expr *e, void *const *buffers, int64_t position) {
  if (e->op == OP_CONSTANT)
    return scalar_of(e);
  if (e->op == OP_READ)
    return scalar_load(e->type, buffers[e->id], position);
  ts_type type = e->args[0]->type;
  scalar x = evaluate(e->args[0], buffers, position);
  switch (e->op) {
  case OP_BROADCAST: return x;
  case OP_CAST: return scalar_cast(e->type, type, x);
  case OP_SELECT: return evaluate(e->args[x.integer ? 1 : 2], buffers, position);
  default:
    return e->count == 1 ? scalar_unary(e->op, type, x)
                         : scalar_binary(e->op, type, x, evaluate(e->args[1], buffers, position));
  }
}

/* An approximation may be off by 2 in the last place. The extreme of two zeros is either. */
static bool agrees(const expr *formula, scalar found, scalar expected) {
  static const double epsilons[] = {
      [TS_F32] = FLT_EPSILON, [TS_F64] = DBL_EPSILON, [TS_F16] = 0x1p-10, [TS_BF16] = 0x1p-7};
  if (found.integer == expected.integer || !type_is_float(formula->type))
    return found.integer == expected.integer;
  if (isnan(expected.real))
    return isnan(found.real);
  if (op_is_function(formula->op))
    return fabs(found.real / expected.real - 1) <= 2 * epsilons[formula->type];
  return (formula->op == OP_MIN || formula->op == OP_MAX) && found.real == expected.real;
}

static void check_results(const trial *t, int index, void *const *buffers, int64_t count) {
  const expr *formula = t->formulas[index];
  for (int64_t i = 0; i < count; i++) {
    scalar found = scalar_load(formula->type, buffers[2 + index], i);
    scalar expected = evaluate(formula, buffers, i);
    if (!agrees(formula, found, expected))
      fail_msg("%s, %d lanes, formula %d: %s from %s to %s gave %a, not %a, for %a and %a",
               t->setting.target.name, t->setting.lanes, index, operations[formula->op].name,
               ts_type_name(t->type), ts_type_name(formula->type),
               scalar_to_double(formula->type, found), scalar_to_double(formula->type, expected),
               scalar_to_double(t->type, evaluate(t->x, buffers, i)),
               scalar_to_double(t->type, evaluate(t->y, buffers, i)));
  }
}

static void run_trial(arena *a, const trial *t) {
  int edges = edge_count(t->type), lanes = t->setting.lanes, buffer_count = 2 + t->formula_count;
  int64_t count = round_up((int64_t)edges * edges, lanes);
  ts_type *types = NEW_ARRAY(a, ts_type, buffer_count);
  void **buffers = NEW_ARRAY(a, void *, buffer_count);
  span *parameters = NEW_ARRAY(a, span, buffer_count);
  for (int i = 0; i < buffer_count; i++) {
    types[i] = i < 2 ? t->type : t->formulas[i - 2]->type;
    buffers[i] = arena_alloc(a, (size_t)count, ts_type_size(types[i]));
    parameters[i] = (span){buffers[i], (size_t)count * ts_type_size(types[i])};
  }
  for (int64_t i = 0; i < count; i++) {
    scalar_store(t->type, buffers[0], i, edge(t->type, i));
    scalar_store(t->type, buffers[1], i, edge(t->type, i / edges));
  }
  const statement **writes = NEW_ARRAY(a, const statement *, t->formula_count);
  for (int i = 0; i < t->formula_count; i++)
    writes[i] = statement_write(a, 2 + i, task_offset(a, lanes), t->formulas[i], NULL);
  loop_kernel k = kernel_of(a, buffer_count, types, count / lanes,
                            statement_block(a, t->formula_count, writes));
  run_kernel(a, &k, &t->setting.target, parameters);
  for (int i = 0; i < t->formula_count; i++)
    check_results(t, i, buffers, count);
}

static void check_everywhere(arena *a, void (*add_formulas)(arena *a, trial *t)) {
  int count = 0;
  const setting *settings = runnable_settings(a, &count);
  for (const setting *s = settings; s < settings + count; s++)
    for (ts_type type = TS_F32; type <= TS_BOOL; type++) {
      trial t = {*s, type, task_read(a, type, s->lanes, 0), task_read(a, type, s->lanes, 1)};
      add_formulas(a, &t);
      if (t.formula_count)
        run_trial(a, &t);
    }
}

static void add(arena *a, trial *t, const expr *formula) {
  PUSH(a, t->formulas, t->formula_count, formula);
}

static bool takes(opcode op, ts_type type) {
  return operations[op].types & (type_is_float(type) ? ON_FLOATS
                                 : type == TS_BOOL   ? ON_BOOLS
                                                     : ON_INTEGERS);
}

/* The sine and cosine of an f64 have a limited range, in which math.c tries them. */
static void add_operations(arena *a, trial *t) {
  for (opcode op = OP_NEG; op < OP_REINTERPRET; op++)
    if (takes(op, t->type) && (t->type != TS_F64 || (op != OP_SIN && op != OP_COS)))
      add(a, t,
          operations[op].arity == 1 ? expr_unary(a, op, t->x) : expr_binary(a, op, t->x, t->y));
  for (opcode op = OP_PAIR_DOT; t->type == TS_I32 && op <= OP_SIGNED_QUAD_DOT; op++) {
    add(a, t, expr_binary(a, op, t->x, t->y));
    add(a, t, expr_binary(a, OP_ADD, t->x, expr_binary(a, op, t->x, t->y)));
  }
  add(a, t, expr_select(a, expr_cast(a, TS_BOOL, t->y), t->x, t->y));
}

ARENA_TEST(operations_match_plain_c) { check_everywhere(a, add_operations); }

static void add_casts(arena *a, trial *t) {
  for (ts_type to = TS_F32; to <= TS_BOOL; to++)
    add(a, t, expr_cast(a, to, t->x));
}

ARENA_TEST(casts_match_plain_c) { check_everywhere(a, add_casts); }

static const expr *constant(arena *a, const trial *t, double value) {
  return expr_broadcast(a, expr_scalar(a, t->type, scalar_from_double(t->type, value)),
                        t->setting.lanes);
}

static void add_constant_operands(arena *a, trial *t) {
  static const double bounds[] = {0, 6.5, NAN}, divisors[] = {0, -1, 1, 8, 7};
  for (int i = 0; type_is_float(t->type) && i < COUNT_OF(bounds); i++) {
    add(a, t, expr_binary(a, OP_MAX, t->x, constant(a, t, bounds[i])));
    add(a, t, expr_binary(a, OP_MIN, constant(a, t, bounds[i]), t->x));
  }
  for (int i = 0; type_is_integer(t->type) && i < COUNT_OF(divisors); i++)
    for (opcode op = OP_DIV; op <= OP_FLOOR_MOD; op++)
      add(a, t, expr_binary(a, op, t->x, constant(a, t, divisors[i])));
}

ARENA_TEST(constant_operands_change_no_result) { check_everywhere(a, add_constant_operands); }

/* Were the conversions merged, f64 would be rounded once, and by a library call. */
static void add_chains(arena *a, trial *t) {
  if (!type_is_half(t->type))
    return;
  add(a, t, expr_binary(a, OP_SUB, expr_binary(a, OP_MUL, t->x, t->y), t->x));
  const expr *wide = expr_cast(a, TS_F64, t->x);
  add(a, t, expr_cast(a, t->type, expr_binary(a, OP_ADD, wide, expr_cast(a, TS_F64, t->y))));
  /* These end by copying the sign of an f64, which LLVM would convert by itself. */
  add(a, t, expr_unary(a, OP_ATAN, expr_unary(a, OP_NEG, t->x)));
  add(a, t, expr_cast(a, t->type, expr_unary(a, OP_ATAN, expr_binary(a, OP_ADD, wide, wide))));
}

ARENA_TEST(halves_are_rounded_after_each_operation) { check_everywhere(a, add_chains); }

ARENA_TEST(every_half_survives_the_way_through_f32) {
  enum { COUNT = 1 << 16 };
  uint16_t *halves = NEW_ARRAY(a, uint16_t, COUNT), *back = NEW_ARRAY(a, uint16_t, COUNT);
  float *wide = NEW_ARRAY(a, float, COUNT);
  for (int i = 0; i < COUNT; i++)
    halves[i] = (uint16_t)i;
  target oldest = plainest_target(a);
  for (ts_type type = TS_F16; type <= TS_BF16; type++) {
    const expr *at = task_offset(a, 4), *x = expr_cast(a, TS_F32, task_read(a, type, 4, 0));
    const statement *writes[] = {statement_write(a, 1, at, x, NULL),
                                 statement_write(a, 2, at, expr_cast(a, type, x), NULL)};
    loop_kernel k =
        kernel_of(a, 3, (ts_type[]){type, TS_F32, type}, COUNT / 4, statement_block(a, 2, writes));
    run_kernel(a, &k, &oldest,
               (span[]){{halves, COUNT * sizeof *halves},
                        {wide, COUNT * sizeof *wide},
                        {back, COUNT * sizeof *back}});
    for (int i = 0; i < COUNT; i++) {
      double expected = scalar_load(type, halves, i).real;
      assert_true(isnan(expected) ? isnan(wide[i]) && isnan(scalar_load(type, back, i).real)
                                  : wide[i] == expected && back[i] == i);
    }
  }
}

/* The values are so small that every order gives the same result. The last vector has a NaN. */
static void check_folds(arena *a, const setting *s, ts_type type) {
  enum { VECTORS = 3, FOLDS = 7 };
  static const opcode folds[FOLDS] = {OP_ADD, OP_MUL, OP_MIN, OP_MAX, OP_AND, OP_OR, OP_XOR};
  int64_t values[VECTORS * MAX_LANES], results[FOLDS * VECTORS];
  for (int i = 0; i < VECTORS * s->lanes; i++)
    scalar_store(type, values, i, scalar_from_int(type, i % 7 == 3 ? -2 : i % 5 ? 1 : -1));
  scalar_store(type, values, VECTORS * s->lanes - 1, scalar_from_double(type, NAN));

  const expr *x = task_read(a, type, s->lanes, 0);
  const statement *writes[FOLDS];
  for (int f = 0; f < FOLDS; f++)
    writes[f] = !takes(folds[f], type)
                    ? statement_nothing()
                    : statement_write(a, 1, expr_by(a, OP_ADD, task_offset(a, FOLDS), f),
                                      expr_make(a, OP_FOLD_LANES, type, 1, folds[f], 1, &x), NULL);
  loop_kernel k =
      kernel_of(a, 2, (ts_type[]){type, type}, VECTORS, statement_block(a, FOLDS, writes));
  run_kernel(a, &k, &s->target, (span[]){SPAN_OF(values), SPAN_OF(results)});

  for (int r = 0; r < FOLDS * VECTORS; r++) {
    int first = r / FOLDS * s->lanes;
    if (!takes(folds[r % FOLDS], type))
      continue;
    scalar expected = scalar_load(type, values, first);
    for (int i = 1; i < s->lanes; i++)
      expected =
          scalar_binary(folds[r % FOLDS], type, expected, scalar_load(type, values, first + i));
    assert_true(agrees(x, scalar_load(type, results, r), expected));
  }
}

ARENA_TEST(folding_takes_in_every_lane) {
  int count = 0;
  const setting *settings = runnable_settings(a, &count);
  for (int i = 0; i < count; i++)
    for (ts_type type = TS_F32; type <= TS_BOOL; type++)
      check_folds(a, &settings[i], type);
}

ARENA_TEST(a_product_and_a_sum_round_once_where_the_target_can) {
  int count = 0;
  const setting *settings = runnable_settings(a, &count);
  for (const setting *s = settings; s < settings + count; s++) {
    const expr *x = expr_read(a, TS_F32, 1, 0, expr_index(a, 0), NULL);
    const expr *square = expr_binary(a, OP_MUL, x, x), *one = expr_float(a, TS_F32, 1);
    const expr *sums[] = {expr_binary(a, OP_SUB, square, one), expr_binary(a, OP_SUB, one, square),
                          expr_binary(a, OP_ADD, expr_float(a, TS_F32, -1), square)};
    const statement *writes[3];
    for (int i = 0; i < 3; i++)
      writes[i] = statement_write(a, 1, expr_index(a, i), sums[i], NULL);
    loop_kernel k = kernel_of(a, 2, (ts_type[]){TS_F32, TS_F32}, 1, statement_block(a, 3, writes));
    float input = 1 + 0x1p-13F, results[3];
    run_kernel(a, &k, &s->target, (span[]){SPAN_OF(input), SPAN_OF(results)});
    float expected = 0x1p-12F + (target_fuses(&s->target) ? 0x1p-26F : 0);
    assert_true(results[0] == expected && results[1] == -expected && results[2] == expected);
  }
}

/* Whole numbers this small make every order and rounding give the same result. */
ARENA_TEST(pairs_of_bf16_are_multiplied_half_by_half) {
  int count = 0;
  const setting *settings = runnable_settings(a, &count);
  for (const setting *s = settings; s < settings + count; s++) {
    float values[5][MAX_LANES];
    const expr *x[5];
    span parameters[5];
    for (int i = 0; i < 5; i++) {
      for (int lane = 0; lane < s->lanes; lane++)
        values[i][lane] = (float)((i + 2) * (lane + i) % 23 - 11) * 1.0001F;
      x[i] = task_read(a, TS_F32, s->lanes, i);
      parameters[i] = SPAN_OF(values[i]);
    }
    const expr *dot = expr_binary(a, OP_BF16_DOT, expr_binary(a, OP_BF16_PAIR, x[1], x[2]),
                                  expr_binary(a, OP_BF16_PAIR, x[3], x[4]));
    const expr *sum = expr_binary(a, OP_ADD, expr_unary(a, OP_ROUND, x[1]), dot);
    loop_kernel k = kernel_of(a, 5, (ts_type[]){TS_F32, TS_F32, TS_F32, TS_F32, TS_F32}, 1,
                              statement_write(a, 0, task_offset(a, s->lanes), sum, NULL));
    run_kernel(a, &k, &s->target, parameters);
    for (int i = 0; i < s->lanes; i++)
      assert_true(values[0][i] == roundf(values[1][i]) * (1 + roundf(values[3][i])) +
                                      roundf(values[2][i]) * roundf(values[4][i]));
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(operations_match_plain_c),
      cmocka_unit_test(casts_match_plain_c),
      cmocka_unit_test(constant_operands_change_no_result),
      cmocka_unit_test(halves_are_rounded_after_each_operation),
      cmocka_unit_test(every_half_survives_the_way_through_f32),
      cmocka_unit_test(pairs_of_bf16_are_multiplied_half_by_half),
      cmocka_unit_test(folding_takes_in_every_lane),
      cmocka_unit_test(a_product_and_a_sum_round_once_where_the_target_can),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
