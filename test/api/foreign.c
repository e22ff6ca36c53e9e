/* Modules as C functions, and C functions as rivals. */
#include "runtime/module.h"
#include "support/building.h"
#include "support/testing.h"

#include <pthread.h>

enum { N = 24, THREADS = 4 };

/* y = factor * x w w, whose middle product lies in the workspace. */
static const ts_program *make_program(arena *a, int64_t rows, float factor) {
  float w[N * N];
  for (int i = 0; i < N * N; i++)
    w[i] = (float)(i % 5 - 1);
  ts_builder *b = ts_builder_create();
  ts_tensor weights = ts_constant(b, "w", TS_F32, SHAPE(N, N), w);
  ts_tensor x = ts_input(b, "x", TS_F32, SHAPE(rows, N));
  ts_tensor twice = ts_matmul(b, ts_matmul(b, x, weights), weights);
  ts_expr i = ts_axis(b, rows), j = ts_axis(b, N);
  ts_expr scaled = ts_mul(b, TS_AT(b, twice, i, j), ts_float(b, TS_F32, factor));
  ts_output(b, "y", TS_COMPUTE(b, scaled, i, j));
  return finish_in(a, b);
}

static const ts_module *make_module(arena *a, const ts_program *program) {
  ts_module *module;
  ts_tune_options options = {TS_TUNE_OPTIONS_SIZE, .threads = 1, .trials = TS_NO_TRIALS};
  assert_int_equal(ts_tune(program, &options, &module, NULL), TS_OK);
  module_defer(a, module);
  return module;
}

typedef ts_status (*product)(const void *x, void *y);

typedef struct caller {
  product function;
  float x[N * N], expected[N * N];
  int wrong;
} caller;

static void *call_often(void *data) {
  caller *c = data;
  for (int turn = 0; turn < 5000; turn++) {
    float y[N * N];
    c->wrong += c->function(c->x, y) != TS_OK;
    for (int i = 0; i < N * N; i++)
      c->wrong += y[i] != c->expected[i];
  }
  return NULL;
}

ARENA_TEST(a_function_is_right_from_several_threads_at_once) {
  const ts_program *program = make_program(a, N, 2);
  ts_function *function;
  assert_int_equal(ts_function_create(make_module(a, program), NULL, &function, NULL), TS_OK);
  caller *callers = NEW_ARRAY(a, caller, THREADS);
  pthread_t threads[THREADS];
  for (int t = 0; t < THREADS; t++) {
    caller *c = &callers[t];
    c->function = (product)ts_function_address(function);
    for (int i = 0; i < N * N; i++)
      c->x[i] = (float)(i % 7 + t);
    ts_program_interpret(program, (const void *[]){c->x}, (void *[]){c->expected}, NULL);
    assert_int_equal(pthread_create(&threads[t], NULL, call_often, c), 0);
  }
  for (int t = 0; t < THREADS; t++)
    pthread_join(threads[t], NULL);
  for (int t = 0; t < THREADS; t++)
    assert_int_equal(callers[t].wrong, 0);
  assert_int_equal(callers->function(callers->x, NULL), TS_ERROR_INVALID);
  ts_function_destroy(function);
}

/* It stops working when it has used up its calls. */
static void by_hand(int32_t rows, float half, const float *x, const float *w, double one,
                    int64_t width, float *y, int64_t *calls_left) {
  if ((*calls_left)-- <= 0)
    return;
  for (int64_t i = 0; i < rows; i++)
    for (int64_t j = 0; j < width; j++) {
      double sum = 0;
      for (int r = 0; r < N * N; r++)
        sum += (double)x[i * N + r / N] * w[r] * w[(int64_t)(r % N) * N + j];
      y[i * N + j] = (float)(sum * one / half);
    }
}

typedef struct duel {
  int64_t rows, calls;
  const char *constant;
  ts_comparison *comparison;
  ts_error error;
} duel;

static ts_status fight(arena *a, duel *d, const ts_module *module) {
  const ts_argument arguments[] = {
      {TS_ARGUMENT_SIZE, TS_PASS_INT32, .integer = d->rows},
      {TS_ARGUMENT_SIZE, TS_PASS_FLOAT, .real = 0.5},
      {TS_ARGUMENT_SIZE, TS_PASS_INPUT, "x"},
      {TS_ARGUMENT_SIZE, TS_PASS_CONSTANT, d->constant},
      {TS_ARGUMENT_SIZE, TS_PASS_DOUBLE, .real = 1},
      {TS_ARGUMENT_SIZE, TS_PASS_INT64, .integer = N},
      {TS_ARGUMENT_SIZE, TS_PASS_OUTPUT, "y"},
      {TS_ARGUMENT_SIZE, TS_PASS_POINTER, .pointer = &d->calls},
  };
  ts_rival rival = {TS_RIVAL_SIZE, COUNT_OF(arguments), arguments, (ts_address)by_hand};
  return ts_compare(make_program(a, N, 2), &rival, module, NULL, &d->comparison, &d->error);
}

static void assert_outcome(const ts_measurement *m, ts_outcome outcome) {
  assert_int_equal(m->outcome, outcome);
  assert_int_equal(m->sample_count > 0, outcome == TS_MEASURED);
}

static void assert_outcomes(arena *a, duel d, const ts_module *module, ts_outcome of_rival,
                            ts_outcome of_module) {
  assert_int_equal(fight(a, &d, module), TS_OK);
  assert_outcome(ts_comparison_rival(d.comparison), of_rival);
  assert_outcome(ts_comparison_module(d.comparison), of_module);
  ts_comparison_destroy(d.comparison);
}

ARENA_TEST(only_a_side_that_is_always_wholly_right_gets_times) {
  const ts_module *right = make_module(a, make_program(a, N, 2));
  const ts_module *wrong = make_module(a, make_program(a, N, 3));
  assert_outcomes(a, (duel){N, INT64_MAX, "w"}, right, TS_MEASURED, TS_MEASURED);
  assert_outcomes(a, (duel){N - 1, INT64_MAX, "w"}, right, TS_WRONG_RESULT, TS_MEASURED);
  assert_outcomes(a, (duel){N, 1, "w"}, right, TS_WRONG_RESULT, TS_MEASURED);
  assert_outcomes(a, (duel){N, INT64_MAX, "w"}, wrong, TS_MEASURED, TS_WRONG_RESULT);
}

static void assert_refused(arena *a, duel d, const ts_module *module, const char *words) {
  assert_int_equal(fight(a, &d, module), TS_ERROR_INVALID);
  assert_null(d.comparison);
  assert_contains(d.error.message, words);
}

ARENA_TEST(what_does_not_fit_the_program_is_refused) {
  const ts_module *larger = make_module(a, make_program(a, N + 1, 2));
  assert_refused(a, (duel){N, 1, "x"}, larger, "no constant called \"x\"");
  assert_refused(a, (duel){INT64_MAX, 1, "w"}, larger, "32 bits");
  assert_refused(a, (duel){N, 1, "w"}, larger, "\"x\" has another type or size");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_function_is_right_from_several_threads_at_once),
      cmocka_unit_test(only_a_side_that_is_always_wholly_right_gets_times),
      cmocka_unit_test(what_does_not_fit_the_program_is_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
