/* Programs that break each rule of program.h, as a faulty pass or damaged bytes might make them. */
#include "ir/program.h"
#include "support/testing.h"

/* y[i] = sum(r) x[i, r] */
typedef struct sketch {
  tensor tensors[3];
  stage stages[2];
  combiner combiner;
  int outputs[2];
  program program;
} sketch;

enum { X, Y, SPARE };

static const expr *load_x(arena *a, const expr *row, const expr *column) {
  return expr_load(a, TS_F32, X, 2, (const expr *[]){row, column});
}

static sketch *row_sums(arena *a) {
  sketch *s = NEW(a, sketch);
  *s = (sketch){
      .tensors = {{"x", ROLE_INPUT, TS_F32, {2, {3, 4}}},
                  {"y", ROLE_OUTPUT, TS_F32, {1, {3}}},
                  {"spare", ROLE_CONSTANT, TS_F32}},
      .stages = {{1,
                  {Y},
                  {load_x(a, expr_axis(a, 0), expr_axis(a, 1))},
                  {1, {3}},
                  {1, {4}},
                  &s->combiner}},
      .combiner = *combiner_of(a, OP_ADD, TS_F32),
      .outputs = {Y, Y},
      .program = {s->tensors, 3, s->stages, 1, s->outputs, 1},
  };
  s->stages[1] = s->stages[0];
  return s;
}

static void validate(arena *a, void *s) { program_validate(a, &((sketch *)s)->program); }

/* Applies the change to a valid sketch `s`. */
#define REFUSED(words, change)                                                                     \
  (s = row_sums(a), (change), assert_fails(validate, s, TS_ERROR_INVALID, words))
#define VALUE (s->stages[0].values[0])

ARENA_TEST(the_unchanged_sketch_is_valid) {
  sketch *s = row_sums(a);
  assert_succeeds(validate, s);
  assert_int_equal(stage_fold_operation(s->stages), OP_ADD);
  assert_int_equal(program_operations(&s->program), 12);
  assert_true(stage_reads(s->stages, X) && !stage_reads(s->stages, SPARE));
}

ARENA_TEST(malformed_tensors_and_outputs_are_refused) {
  sketch *s;
  REFUSED("tensor 2 has no name", s->tensors[SPARE].name = NULL);
  REFUSED("\"spare\" has the unknown type 99", s->tensors[SPARE].type = 99);
  REFUSED("[3, -4] of \"x\" has a negative extent", s->tensors[X].shape.extents[1] = -4);
  REFUSED("no stage computes \"spare\"", s->tensors[SPARE].role = ROLE_TEMPORARY);
  REFUSED("output 0 is not a tensor", s->outputs[0] = 3);
  REFUSED("\"x\" is listed as an output 1 times", s->outputs[0] = X);
  REFUSED("\"y\" is listed as an output 2 times", s->program.output_count = 2);
}

ARENA_TEST(malformed_stages_are_refused) {
  sketch *s;
  REFUSED("stage 0 cannot have 0 results", s->stages[0].width = 0);
  REFUSED("result 0 of stage 0 is not a tensor", s->stages[0].results[0] = -1);
  REFUSED("\"y\" is already defined", s->program.stage_count = 2);
  REFUSED("it runs over [2], but \"y\" is [3]", s->stages[0].space.extents[0] = 2);
  REFUSED("needs a combiner", s->stages[0].combiner = NULL);
  REFUSED("it gives f32 where i32 is needed", s->tensors[Y].type = TS_I32);
  REFUSED("identity of its combiner is not constant",
          s->combiner.identity[0] = s->combiner.merge[0]);
  REFUSED("its combiner reads a tensor", s->combiner.merge[0] = VALUE);
  REFUSED("variable 2 is unbound", s->combiner.merge[0] = expr_variable(a, TS_F32, 2));
}

ARENA_TEST(malformed_expressions_are_refused) {
  sketch *s;
  const expr *i = expr_axis(a, 0), *one = expr_float(a, TS_F32, 1);
  REFUSED("variable 0 is i64, not f32", VALUE = expr_variable(a, TS_F32, 0));
  REFUSED("not a value of its type, f32", VALUE = expr_float(a, TS_F32, 0.1));
  REFUSED("not a value of its type, u8", VALUE = expr_cast(a, TS_F32, expr_int(a, TS_U8, 256)));
  REFUSED("tensor 7, which does not exist", VALUE = expr_load(a, TS_F32, 7, 0, NULL));
  REFUSED("reads \"y\" before", VALUE = expr_load(a, TS_F32, Y, 1, &i));
  REFUSED("reads \"x\" as f32 of rank 1", VALUE = expr_load(a, TS_F32, X, 1, &i));
  REFUSED("index 1 of \"x\" is not an i64", VALUE = load_x(a, i, one));
  REFUSED("\"+\" has 1 operands", VALUE = expr_unary(a, OP_ADD, one));
  REFUSED("\"neg\" of i64 does not give f32", VALUE = expr_make(a, OP_NEG, TS_F32, 1, 0, 1, &i));
  REFUSED("stray id", VALUE = expr_make(a, OP_NEG, TS_F32, 1, 5, 1, &one));
  REFUSED("a vector", VALUE = expr_make(a, OP_BROADCAST, TS_F32, 8, 0, 1, &one));
}

ARENA_TEST(a_load_must_be_in_range_on_the_side_that_is_chosen) {
  sketch *s;
  const expr *i = expr_axis(a, 0), *zero = expr_float(a, TS_F32, 0);
  const expr *next = expr_by(a, OP_ADD, expr_axis(a, 1), 1), *ahead = load_x(a, i, next);
  REFUSED("index 1 of \"x\" may run from 1 to 4", VALUE = ahead);
  REFUSED("from 1 to 4", VALUE = expr_select(a, expr_by(a, OP_LT, i, 2), ahead, zero));
  REFUSED("from 4 to 4", VALUE = expr_select(a, expr_by(a, OP_LT, next, 4), zero, ahead));
  REFUSED("from 1 to 4", VALUE = expr_select(a, expr_binary(a, OP_LT, ahead, zero), zero, zero));
  REFUSED("index 0 of \"x\"", VALUE = load_x(a, expr_cast(a, TS_I64, VALUE), i));
  VALUE = expr_select(a, expr_by(a, OP_LT, next, 4), ahead, zero);
  assert_succeeds(validate, s);
}

ARENA_TEST(a_stage_with_nothing_to_evaluate_may_read_anywhere) {
  sketch *s = row_sums(a);
  VALUE = load_x(a, expr_index(a, 9), expr_index(a, -1));
  s->stages[0].reduction.extents[0] = 0;
  assert_succeeds(validate, s);
}

/* Applies the change to a sketch `s`, and compares it with `original`. */
#define SAME(expected, change)                                                                     \
  (s = row_sums(a), (change), assert_sameness(&s->program, original, expected))

static void assert_sameness(const program *x, const program *y, bool expected) {
  assert_int_equal(program_same_structure(x, y), expected);
  assert_int_equal(program_hash(x) == program_hash(y), expected);
}

ARENA_TEST(structure_is_all_but_names_and_data) {
  const program *original = &row_sums(a)->program;
  sketch *s;
  SAME(true, s->tensors[X].name = "other");
  SAME(true, s->tensors[SPARE].data = s);
  SAME(false, s->tensors[SPARE].role = ROLE_INPUT);
  SAME(false, s->tensors[SPARE].type = TS_I32);
  SAME(false, s->tensors[X].shape.extents[1] = 5);
  SAME(false, s->stages[0].reduction.extents[0] = 3);
  SAME(false, VALUE = expr_unary(a, OP_NEG, VALUE));
  SAME(false, s->combiner.identity[0] = expr_float(a, TS_F32, -0.0));
  SAME(false, s->combiner.merge[0] = combiner_of(a, OP_MAX, TS_F32)->merge[0]);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_unchanged_sketch_is_valid),
      cmocka_unit_test(malformed_tensors_and_outputs_are_refused),
      cmocka_unit_test(malformed_stages_are_refused),
      cmocka_unit_test(malformed_expressions_are_refused),
      cmocka_unit_test(a_load_must_be_in_range_on_the_side_that_is_chosen),
      cmocka_unit_test(a_stage_with_nothing_to_evaluate_may_read_anywhere),
      cmocka_unit_test(structure_is_all_but_names_and_data),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
