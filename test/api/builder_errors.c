/* Each misuse of the builder gets an error that names its cause. */
#include "support/building.h"
#include "support/testing.h"

/* What each case starts from. */
typedef struct start {
  ts_builder *b;
  ts_tensor x, image; /* f32[2, 3] and f32[1, 4, 5] */
  ts_expr i, j, element, one;
} start;

static start begin(void) {
  ts_builder *b = ts_builder_create();
  start s = {b, ts_input(b, "x", TS_F32, SHAPE(2, 3))};
  s.image = ts_input(b, "image", TS_F32, SHAPE(1, 4, 5));
  s.i = ts_axis(b, 2);
  s.j = ts_axis(b, 3);
  s.element = TS_AT(b, s.x, s.i, s.j);
  s.one = ts_float(b, TS_F32, 1);
  ts_output(b, "copy", s.x);
  return s;
}

static void assert_refused(ts_builder *b, ts_status status, const char *words) {
  ts_program *p;
  ts_error error = {0};
  ts_status result = ts_builder_finish(b, &p, &error);
  assert_contains(error.message, words);
  assert_int_equal(result, status);
  assert_null(p);
}

/* Makes the call on a fresh start `s`. */
#define FAILS(status, words, call) (s = begin(), (call), assert_refused(s.b, status, words))
#define INVALID(words, call) FAILS(TS_ERROR_INVALID, words, call)

TEST(the_first_error_is_kept_and_later_calls_give_zero) {
  start s = begin();
  assert_int_equal(ts_axis(s.b, -1), 0);
  assert_int_equal(ts_axis(s.b, 1), 0);
  assert_int_equal(ts_cast(s.b, 99, s.one), 0);
  assert_null(builder_tensor(s.b, s.x));
  assert_refused(s.b, TS_ERROR_INVALID, "ts_axis: the extent -1");
}

TEST(a_null_builder_is_out_of_memory) {
  assert_int_equal(ts_matmul(NULL, ts_input(NULL, "x", TS_F32, SHAPE(1)), 1), 0);
  ts_builder_destroy(NULL);
  assert_refused(NULL, TS_ERROR_MEMORY, "out of memory");
}

TEST(tensors_and_expressions_do_not_pass_for_each_other) {
  start s;
  INVALID("the tensor \"x\" stands where an expression belongs", ts_add(s.b, s.x, s.one));
  INVALID("an expression stands where a tensor belongs", ts_output(s.b, "y", s.element));
  INVALID("0 is not an expression", ts_unary(s.b, TS_NEG, 0));
  INVALID("77 is not a tensor", ts_output(s.b, "y", 77));
}

TEST(wrong_declarations_are_refused) {
  start s;
  INVALID("an input needs a name", ts_input(s.b, NULL, TS_F32, 0, NULL));
  INVALID("an output needs a name", ts_output(s.b, NULL, s.x));
  INVALID("two inputs are named \"x\"", ts_input(s.b, "x", TS_F32, 0, NULL));
  INVALID("two outputs are named \"copy\"", ts_output(s.b, "copy", s.image));
  INVALID("unknown type 0", ts_input(s.b, "z", 0, 0, NULL));
  INVALID("negative extent", ts_input(s.b, "z", TS_F32, SHAPE(-1)));
  INVALID("the list of dimensions is null", ts_input(s.b, "z", TS_F32, 1, NULL));
  INVALID("the data of \"k\" is null", ts_constant(s.b, "k", TS_F32, SHAPE(1), NULL));
  assert_refused(ts_builder_create(), TS_ERROR_INVALID, "no output");
}

TEST(wrong_types_and_operations_are_refused) {
  start s;
  INVALID("operands of \"+\" are f32 and i64", ts_add(s.b, s.one, s.i));
  INVALID("\"exp\" does not take i64", ts_unary(s.b, TS_EXP, s.i));
  INVALID("\"%\" does not take f32", ts_binary(s.b, TS_FLOOR_MOD, s.one, s.one));
  INVALID("64 is not a unary operation", ts_unary(s.b, TS_ADD, s.one));
  INVALID("-3 is not a binary operation", ts_binary(s.b, -3, s.one, s.one));
  INVALID("condition of a select is f32", ts_select(s.b, s.one, s.one, s.one));
  INVALID("\"select\" are f32 and i64", ts_select(s.b, ts_int(s.b, TS_BOOL, 1), s.one, s.i));
  INVALID("14 is not a type", ts_cast(s.b, 14, s.one));
  INVALID("u8 cannot hold -1", ts_int(s.b, TS_U8, -1));
  INVALID("i32 cannot hold f64(0.5)", ts_float(s.b, TS_I32, 0.5));
  INVALID("i64 cannot hold", ts_float(s.b, TS_I64, 0x1p63));
  INVALID("u64 cannot hold", ts_float(s.b, TS_U64, 0x1p64));
  INVALID("is none of ADD", ts_reduce(s.b, TS_SUB, s.element, TS_LIST(s.j)));
  INVALID("\"&\" does not take f32", ts_reduce(s.b, TS_AND, s.element, TS_LIST(s.j)));
}

TEST(wrong_indices_and_axes_are_refused) {
  start s;
  INVALID("\"x\" has rank 2, but 1 indices", TS_AT(s.b, s.x, s.i));
  INVALID("index 1 of \"x\" is f32", TS_AT(s.b, s.x, s.i, s.one));
  INVALID("dimension 0 of \"z\" is empty",
          TS_AT(s.b, ts_input(s.b, "z", TS_F32, SHAPE(0)), ts_cast(s.b, TS_I64, s.element)));
  INVALID("\"y\": index 0 of \"x\" may run from 0 to 2",
          ts_output(s.b, "y", TS_COMPUTE(s.b, TS_AT(s.b, s.x, s.j, s.j), s.j)));
  INVALID("an axis of extent 3 is unbound", TS_COMPUTE(s.b, s.element, s.i));
  INVALID("an axis of extent 2 is unbound", ts_compute(s.b, TS_SUM(s.b, s.element, s.j), 0, NULL));
  INVALID("axis 2 repeats axis 0", TS_COMPUTE(s.b, s.element, s.i, s.j, s.i));
  INVALID("axis 1 repeats axis 0", TS_SUM(s.b, s.element, s.j, s.j));
  INVALID("item 1 of the axes is not an axis", TS_COMPUTE(s.b, s.one, s.i, ts_index(s.b, 0)));
}

/* Gives the expression that `user` points to, and leaves one of the operands there instead. */
static void swap_result(void *user, __attribute__((unused)) ts_builder *b, const ts_expr *left,
                        __attribute__((unused)) const ts_expr *right, ts_expr *merged) {
  merged[0] = *(ts_expr *)user;
  *(ts_expr *)user = left[0];
}

static ts_expr fold_with(const start *s, uint32_t width, ts_expr identity, ts_expr merged) {
  ts_expr results[MAX_TUPLE + 1];
  ts_reduce_tuple(s->b, width, &s->element, &identity, swap_result, &merged, 1, &s->j, results);
  return merged;
}

TEST(wrong_combiners_are_refused) {
  start s;
  INVALID("from 1 to 4 items, not 0", fold_with(&s, 0, s.one, s.one));
  FAILS(TS_ERROR_LIMIT, "from 1 to 4 items, not 5", fold_with(&s, 5, s.one, s.one));
  INVALID("identity is not a constant", fold_with(&s, 1, s.element, s.one));
  INVALID("item 0 of the identity is i64", fold_with(&s, 1, ts_index(s.b, 0), s.one));
  INVALID("item 0 of the merged tuple is i64", fold_with(&s, 1, s.one, s.i));
  INVALID("may use only its two tuples", fold_with(&s, 1, s.one, s.element));
  INVALID("used outside its formula", TS_COMPUTE(s.b, fold_with(&s, 1, s.one, s.one), s.i));
  INVALID("are null", ts_reduce_tuple(s.b, 1, &s.one, &s.one, NULL, NULL, 0, NULL, &s.i));
}

static void convolve(const start *s, int64_t channels, int64_t window, const void *options) {
  ts_conv(s->b, s->image, ts_input(s->b, "w", TS_F32, SHAPE(6, channels, window)), options);
}

#define OPTIONS(...) (&(ts_conv_options){TS_CONV_OPTIONS_SIZE, __VA_ARGS__})

TEST(shapes_that_do_not_contract_are_refused) {
  start s;
  INVALID("[2, 3] and \"x\" is [2, 3], but the first must", ts_matmul(s.b, s.x, s.x));
  INVALID("at least one dimension", ts_matmul(s.b, s.x, ts_input(s.b, "z", TS_F32, 0, NULL)));
  INVALID("\"z\" is i8", ts_matmul(s.b, s.x, ts_input(s.b, "z", TS_I8, SHAPE(3))));
  INVALID("leading extents", ts_matmul(s.b, ts_input(s.b, "p", TS_F32, SHAPE(2, 1, 1)),
                                       ts_input(s.b, "q", TS_F32, SHAPE(3, 1, 1))));
  INVALID("the same rank", ts_conv(s.b, s.image, s.x, NULL));
  INVALID("divide into 1 groups", convolve(&s, 3, 1, NULL));
  INVALID("divide into 4 groups", convolve(&s, 1, 1, OPTIONS(.groups = 4)));
  INVALID("window must not be empty", convolve(&s, 4, 0, NULL));
  INVALID("must fit", convolve(&s, 4, 2, OPTIONS(.dilations = (int64_t[]){5})));
  INVALID("strides[0] is 0", convolve(&s, 4, 1, OPTIONS(.strides = (int64_t[]){0})));
  INVALID("pads[1] is -1", convolve(&s, 4, 1, OPTIONS(.pads = (int64_t[]){0, -1})));
}

TEST(options_may_be_larger_than_we_know_if_the_rest_is_zero) {
  struct {
    ts_conv_options known;
    int64_t later;
  } newer = {{sizeof newer}};
  start s = begin();
  convolve(&s, 4, 1, &newer);
  assert_null(builder_error(s.b));
  ts_builder_destroy(s.b);
  newer.later = 1;
  FAILS(TS_ERROR_UNSUPPORTED, "ts_conv_options sets a field", convolve(&s, 4, 1, &newer));
  INVALID("struct_size of 0", convolve(&s, 4, 1, &(ts_conv_options){0}));
}

static void repeat(start *s, int count, ts_expr (*step)(start *s)) {
  for (int n = 0; n < count; n++)
    s->one = step(s);
}

static ts_expr deepen(start *s) { return ts_unary(s->b, TS_NEG, s->one); }
static ts_expr double_in_size(start *s) { return ts_add(s->b, s->one, s->one); }
static ts_expr nest(start *s) { return TS_SUM(s->b, s->one, s->i); }

static ts_expr add_an_axis(start *s) {
  return TS_SUM(s->b, ts_add(s->b, s->one, ts_cast(s->b, TS_F32, ts_axis(s->b, 1))), s->i);
}

TEST(limits_are_refused_as_limits) {
  start s;
  FAILS(TS_ERROR_LIMIT, "13 dimensions", ts_input(s.b, "z", TS_F32, 13, (int64_t[13]){0}));
  FAILS(TS_ERROR_LIMIT, "elements", ts_input(s.b, "z", TS_F32, SHAPE(1LL << 32, 1LL << 32)));
  FAILS(TS_ERROR_LIMIT, "not between", ts_axis(s.b, INT64_MAX));
  FAILS(TS_ERROR_LIMIT, "nested over 512 deep", repeat(&s, 600, deepen));
  FAILS(TS_ERROR_LIMIT, "over 65536 operations", repeat(&s, 100, double_in_size));
  FAILS(TS_ERROR_LIMIT, "reductions are nested over 256", repeat(&s, 300, nest));
  FAILS(TS_ERROR_LIMIT, "depends on over 12 axes", repeat(&s, 13, add_an_axis));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_first_error_is_kept_and_later_calls_give_zero),
      cmocka_unit_test(a_null_builder_is_out_of_memory),
      cmocka_unit_test(tensors_and_expressions_do_not_pass_for_each_other),
      cmocka_unit_test(wrong_declarations_are_refused),
      cmocka_unit_test(wrong_types_and_operations_are_refused),
      cmocka_unit_test(wrong_indices_and_axes_are_refused),
      cmocka_unit_test(wrong_combiners_are_refused),
      cmocka_unit_test(shapes_that_do_not_contract_are_refused),
      cmocka_unit_test(options_may_be_larger_than_we_know_if_the_rest_is_zero),
      cmocka_unit_test(limits_are_refused_as_limits),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
