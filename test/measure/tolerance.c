/* The tolerance accepts every order of summing, and little else. The interpreter stands in for the
 * runner, and plain C for the candidates. */
#include "measure/tolerance.h"
#include "ir/interpret.h"
#include "ir/scalar.h"
#include "measure/audit.h"
#include "measure/inputs.h"
#include "support/building.h"
#include "support/random_program.h"
#include "support/testing.h"

#include <math.h>
#include <string.h>

typedef struct verdicts {
  const program *program;
  tolerance tolerance;
  void **buffers;
  expectation *expected;
  int64_t loose;
} verdicts;

/* With random inputs, which the caller may change before `settle`. */
static verdicts prepare(arena *a, const program *p, input_range range) {
  verdicts v = {p, tolerance_derive(a, p)};
  const program *derived = v.tolerance.program;
  v.buffers = NEW_ARRAY(a, void *, derived->tensor_count);
  v.expected = NEW_ARRAY(a, expectation, p->tensor_count);
  for (int i = 0; i < derived->tensor_count; i++)
    if (derived->tensors[i].role == ROLE_INPUT || derived->tensors[i].role == ROLE_OUTPUT)
      v.buffers[i] = arena_alloc(a, (size_t)tensor_bytes(&derived->tensors[i]), 1);
  inputs_fill(a, p, range, 1, v.buffers);
  return v;
}

static const expectation *settle(arena *a, verdicts *v) {
  interpret(a, v->tolerance.program, v->buffers);
  for (int i = 0; i < v->program->output_count; i++) {
    int id = v->program->outputs[i];
    const tensor *t = &v->program->tensors[id];
    v->expected[id] = expectation_create(a, t->type, shape_elements(&t->shape));
    v->loose += tolerance_apply(&v->tolerance, id, v->buffers, &v->expected[id]);
  }
  return &v->expected[v->program->outputs[0]];
}

static bool accepts(const expectation *e, int64_t index, float value) {
  return expectation_accepts(e, index, &value);
}

/* ---- Long sums ---- */

enum { ROWS = 24, TERMS = 4608 };

typedef enum epilogue { PLAIN, RELU, EXP, RECIPROCAL, LOG, ROOT, FLOOR, SIGN, EPILOGUES } epilogue;

static const program *dot_program(arena *a, epilogue last) {
  ts_builder *b = ts_builder_create();
  ts_tensor x = ts_input(b, "x", TS_F32, SHAPE(ROWS, TERMS));
  ts_tensor w = ts_input(b, "w", TS_F32, SHAPE(ROWS, TERMS));
  ts_expr i = ts_axis(b, ROWS), r = ts_axis(b, TERMS);
  ts_expr sum = TS_SUM(b, ts_mul(b, TS_AT(b, x, i, r), TS_AT(b, w, i, r)), r);
  ts_expr zero = ts_float(b, TS_F32, 0), one = ts_float(b, TS_F32, 1);
  const ts_expr results[EPILOGUES] = {sum,
                                      ts_max(b, sum, zero),
                                      ts_unary(b, TS_EXP, sum),
                                      ts_div(b, one, sum),
                                      ts_unary(b, TS_LOG, sum),
                                      ts_unary(b, TS_SQRT, sum),
                                      ts_unary(b, TS_FLOOR, sum),
                                      ts_select(b, ts_binary(b, TS_LT, sum, zero), zero, one)};
  ts_output(b, "y", TS_COMPUTE(b, results[last], i));
  return finish_in(a, b)->program;
}

static float apply(epilogue last, float sum) {
  const float results[EPILOGUES] = {sum,       fmaxf(sum, 0), expf(sum),   1 / sum,
                                    logf(sum), sqrtf(sum),    floorf(sum), sum < 0 ? 0.0F : 1.0F};
  return results[last];
}

/* Backwards, fused, and in that many partial sums. */
static float dot(const verdicts *v, int row, int terms, int lanes) {
  const float *x = (float *)v->buffers[0] + row * TERMS, *w = (float *)v->buffers[1] + row * TERMS;
  float partial[64] = {0}, sum = 0;
  for (int r = terms - 1; r >= 0; r--)
    partial[r % lanes] = fmaf(x[r], w[r], partial[r % lanes]);
  for (int lane = 0; lane < lanes; lane++)
    sum += partial[lane];
  return sum;
}

/* Half of the rows cancel to nothing, and one adds the same term over and over. */
static void make_awkward(const verdicts *v) {
  float *x = v->buffers[0], *w = v->buffers[1];
  for (int at = 0; at < ROWS / 2 * TERMS; at++) {
    if (at < TERMS) {
      x[at] = 0.1F;
      w[at] = 0.1F;
    } else if (at % TERMS >= TERMS / 2) {
      x[at] = -x[at - TERMS / 2];
      w[at] = w[at - TERMS / 2];
    }
  }
}

ARENA_TEST(a_reordered_and_fused_sum_is_accepted_whatever_follows_it) {
  for (int n = 0; n < 2 * EPILOGUES; n++) {
    epilogue last = (epilogue)(n / 2);
    verdicts v = prepare(a, dot_program(a, last), n % 2 ? RANGE_SIGNED : RANGE_POSITIVE);
    make_awkward(&v);
    const expectation *e = settle(a, &v);
    for (int row = 0; row < ROWS; row++)
      for (int lanes = 1; lanes <= 64; lanes *= 4)
        if (!accepts(e, row, apply(last, dot(&v, row, TERMS, lanes))))
          fail_msg("epilogue %d, row %d, %d lanes", last, row, lanes);
  }
}

ARENA_TEST(a_dropped_term_is_caught_in_most_elements_of_large_and_small_channels_alike) {
  for (input_range range = RANGE_SIGNED; range <= RANGE_POSITIVE; range++) {
    verdicts v = prepare(a, dot_program(a, PLAIN), range);
    for (int at = 0; at < ROWS / 2 * TERMS; at++)
      ((float *)v.buffers[1])[at] *= 1e-12F;
    const expectation *e = settle(a, &v);
    int caught[2] = {0};
    for (int row = 0; row < ROWS; row++)
      caught[row < ROWS / 2] += !accepts(e, row, dot(&v, row, TERMS - 1, 16));
    assert_true(caught[0] >= ROWS / 4 && caught[1] >= ROWS / 4);
  }
}

/* ---- Special values ---- */

ARENA_TEST(a_certain_nan_or_infinity_must_be_matched) {
  ts_builder *b = ts_builder_create();
  ts_expr i = ts_axis(b, 3), x = TS_AT(b, ts_input(b, "x", TS_F32, SHAPE(3)), i);
  ts_output(b, "y", TS_COMPUTE(b, ts_add(b, ts_unary(b, TS_LOG, x), x), i));
  verdicts v = prepare(a, finish_in(a, b)->program, RANGE_SIGNED);
  memcpy(v.buffers[0], (float[]){-1, 0, 1}, 3 * sizeof(float));
  const expectation *e = settle(a, &v);
  assert_true(accepts(e, 0, NAN) && accepts(e, 0, -NAN) && accepts(e, 1, -INFINITY));
  assert_false(accepts(e, 0, 0) || accepts(e, 0, INFINITY) || accepts(e, 0, -INFINITY));
  assert_false(accepts(e, 1, NAN) || accepts(e, 1, -1e30F) || accepts(e, 1, INFINITY));
  assert_false(accepts(e, 2, NAN) || accepts(e, 2, 1.00001F));
}

ARENA_TEST(poison_never_passes_for_any_type_or_expected_value) {
  const double values[] = {0, -1, 1, 255, NAN, INFINITY, -INFINITY};
  for (ts_type type = TS_F32; type <= TS_BOOL; type++) {
    ts_builder *b = ts_builder_create();
    ts_tensor x = ts_input(b, "x", type, SHAPE(COUNT_OF(values)));
    ts_expr i = ts_axis(b, COUNT_OF(values));
    ts_output(b, "y", TS_COMPUTE(b, TS_AT(b, x, i), i));
    verdicts v = prepare(a, finish_in(a, b)->program, RANGE_SIGNED);
    for (int n = 0; n < COUNT_OF(values); n++)
      scalar_store(type, v.buffers[0], n, scalar_from_double(type, values[n]));
    const expectation *e = settle(a, &v);
    fence *output = fence_create(a, COUNT_OF(values) * ts_type_size(type));
    expectation_poison(e, output->data);
    assert_contains(expectation_check(a, e, "y", output), "7 of the 7");
    memcpy(output->data, v.buffers[0], output->size);
    assert_null(expectation_check(a, e, "y", output));
  }
}

ARENA_TEST(an_argmax_may_differ_only_where_rounding_could_decide_it) {
  ts_builder *b = ts_builder_create();
  ts_expr i = ts_axis(b, 2), r = ts_axis(b, 3), best[2];
  ts_expr x = TS_AT(b, ts_input(b, "x", TS_F32, SHAPE(2, 3)), i, r);
  build_argmax(b, TS_F32, ts_unary(b, TS_EXP, x), r, best);
  ts_output(b, "y", TS_COMPUTE(b, best[1], i));
  verdicts v = prepare(a, finish_in(a, b)->program, RANGE_SIGNED);
  memcpy(v.buffers[0], (float[]){0, 1, 1.0000001F, 0, 1, 1.001F}, 6 * sizeof(float));
  const expectation *e = settle(a, &v);
  assert_true(expectation_accepts(e, 0, &(int64_t){1}) && expectation_accepts(e, 1, &(int64_t){2}));
  assert_false(expectation_accepts(e, 1, &(int64_t){1}));
}

ARENA_TEST(a_formula_too_large_to_analyse_is_held_to_half_of_its_digits) {
  ts_builder *b = ts_builder_create();
  ts_expr i = ts_axis(b, 8), value = TS_AT(b, ts_input(b, "x", TS_F32, SHAPE(8)), i);
  for (int depth = 0; depth < 100; depth++)
    value = ts_unary(b, TS_SQRT, ts_add(b, value, ts_float(b, TS_F32, 2)));
  ts_output(b, "y", TS_COMPUTE(b, value, i));
  ts_output(b, "widened", TS_COMPUTE(b, ts_cast(b, TS_F64, value), i));
  ts_output(b, "whole", TS_COMPUTE(b, ts_cast(b, TS_I32, value), i));
  verdicts v = prepare(a, finish_in(a, b)->program, RANGE_SIGNED);
  assert_null(v.tolerance.tensors);
  const expectation *e = settle(a, &v);
  assert_true(accepts(e, 0, 2.0001F));
  assert_false(accepts(e, 0, 2.01F));
  const expectation *widened = &v.expected[v.program->outputs[1]];
  assert_true(expectation_accepts(widened, 0, &(double){2.0001}));
  assert_false(expectation_accepts(widened, 0, &(double){2.01}));
  const expectation *whole = &v.expected[v.program->outputs[2]];
  assert_true(expectation_accepts(whole, 0, &(int32_t){1}));
  assert_true(expectation_accepts(whole, 0, &(int32_t){2}));
  assert_false(expectation_accepts(whole, 0, &(int32_t){4}));
}

/* ---- Any program ---- */

static const program *with_reductions_reversed(arena *a, const program *p) {
  program *reversed = COPY_ARRAY(a, program, p, 1);
  stage *stages = COPY_ARRAY(a, stage, p->stages, p->stage_count);
  for (stage *s = stages; s < stages + p->stage_count; s++) {
    const expr *axes[MAX_AXES] = {0};
    for (int axis = s->space.rank; axis < stage_axis_count(s); axis++)
      axes[axis] =
          expr_binary(a, OP_SUB, expr_index(a, stage_axis_extent(s, axis) - 1), expr_axis(a, axis));
    for (int i = 0; i < s->width; i++)
      s->values[i] = expr_substitute(a, s->values[i], MAX_AXES, axes);
  }
  reversed->stages = stages;
  return reversed;
}

typedef struct tally {
  uint64_t seed;
  int64_t elements, loose;
} tally;

static void reverse_random_program(arena *a, void *data) {
  tally *t = data;
  const program *p = random_program(a, &(random_state){t->seed});
  verdicts v = prepare(a, p, (input_range)(t->seed % RANGE_COUNT));
  settle(a, &v);
  audit_reference(a, with_reductions_reversed(a, p), v.buffers, v.expected, 0);
  t->loose += v.loose;
  for (int i = 0; i < p->output_count; i++)
    t->elements += v.expected[p->outputs[i]].count;
}

ARENA_TEST(random_programs_may_fold_backwards_and_few_elements_go_unchecked) {
  tally t = {0};
  for (t.seed = 1; t.seed <= 300; t.seed++) {
    ts_error error = {0};
    if (arena_try(a, reverse_random_program, &t, &error) != TS_OK)
      fail_msg("seed %d: %s", (int)t.seed, error.message);
  }
  assert_true(t.loose < t.elements / 20);
}

static void audit_after_a_change(arena *a, void *offset) {
  verdicts v = prepare(a, dot_program(a, PLAIN), RANGE_SIGNED);
  settle(a, &v);
  ((float *)v.buffers[0])[*(int *)offset] += 100;
  audit_reference(a, v.program, v.buffers, v.expected, 0);
}

TEST(the_interpreter_catches_a_wrong_reference) {
  assert_fails(audit_after_a_change, &(int){17 * TERMS}, TS_ERROR_INTERNAL, "offset 17 of \"y\"");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_reordered_and_fused_sum_is_accepted_whatever_follows_it),
      cmocka_unit_test(a_dropped_term_is_caught_in_most_elements_of_large_and_small_channels_alike),
      cmocka_unit_test(a_certain_nan_or_infinity_must_be_matched),
      cmocka_unit_test(poison_never_passes_for_any_type_or_expected_value),
      cmocka_unit_test(an_argmax_may_differ_only_where_rounding_could_decide_it),
      cmocka_unit_test(a_formula_too_large_to_analyse_is_held_to_half_of_its_digits),
      cmocka_unit_test(random_programs_may_fold_backwards_and_few_elements_go_unchecked),
      cmocka_unit_test(the_interpreter_catches_a_wrong_reference),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
