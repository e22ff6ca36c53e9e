/* The value of each operation and conversion at its edges. */
#include "ir/scalar.h"
#include "support/testing.h"

#include <math.h>

TEST(halves_have_their_known_encodings) {
  static const struct {
    float value;
    uint16_t f16, bf16;
  } cases[] = {
      {1, 0x3c00, 0x3f80},       {-2, 0xc000, 0xc000},        {-0.0F, 0x8000, 0x8000},
      {0.1F, 0x2e66, 0x3dcd},    {65504, 0x7bff, 0x4780},     {65519, 0x7bff, 0x4780},
      {65520, 0x7c00, 0x4780},   {0x1p-24F, 0x0001, 0x3380},  {0x1p-25F, 0x0000, 0x3300},
      {3.4e38F, 0x7c00, 0x7f80}, {-INFINITY, 0xfc00, 0xff80},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    assert_int_equal(f16_from_float(cases[i].value), cases[i].f16);
    assert_int_equal(bf16_from_float(cases[i].value), cases[i].bf16);
  }
  assert_true(isnan(f16_to_float(f16_from_float(NAN))));
  assert_true(isnan(bf16_to_float(bf16_from_float(NAN))));
}

static void check_every_gap(uint16_t (*narrow)(float), float (*widen)(uint16_t), int largest) {
  for (int bits = 0; bits < largest; bits++) {
    float low = widen(bits), high = widen(bits + 1), middle = low + (high - low) / 2;
    assert_int_equal(narrow(low), bits);
    assert_int_equal(narrow(nextafterf(middle, 0)), bits);
    assert_int_equal(narrow(middle), bits + bits % 2);
    assert_int_equal(narrow(-nextafterf(middle, INFINITY)), 0x8000 + bits + 1);
  }
}

TEST(narrowing_rounds_to_nearest_and_ties_to_even) {
  check_every_gap(f16_from_float, f16_to_float, 0x7bff);
  check_every_gap(bf16_from_float, bf16_to_float, 0x7f7f);
}

TEST(integer_operations_wrap_and_never_trap) {
  static const struct {
    opcode op;
    ts_type type;
    int64_t x, y, result;
  } cases[] = {
      {OP_ADD, TS_I8, 127, 1, -128},
      {OP_SUB, TS_U16, 0, 1, 65535},
      {OP_MUL, TS_I64, INT64_MAX, 2, -2},
      {OP_DIV, TS_I32, -7, 2, -3},
      {OP_FLOOR_DIV, TS_I32, -7, 2, -4},
      {OP_FLOOR_DIV, TS_I32, 7, -2, -4},
      {OP_FLOOR_DIV, TS_I32, -6, -2, 3},
      {OP_FLOOR_MOD, TS_I32, -7, 2, 1},
      {OP_FLOOR_MOD, TS_I32, 7, -2, -1},
      {OP_DIV, TS_I32, 5, 0, 0},
      {OP_FLOOR_MOD, TS_U8, 5, 0, 0},
      {OP_DIV, TS_I32, INT32_MIN, -1, INT32_MIN},
      {OP_FLOOR_DIV, TS_I64, INT64_MIN, -1, INT64_MIN},
      {OP_FLOOR_MOD, TS_I64, INT64_MIN, -1, 0},
      {OP_DIV, TS_U64, -1, 2, INT64_MAX},
      {OP_LT, TS_U64, 1, -1, true},
      {OP_LE, TS_I64, 1, -1, false},
      {OP_MAX, TS_U64, 1, -1, -1},
      {OP_MIN, TS_I8, 1, -1, -1},
      {OP_AND, TS_U8, 12, 10, 8},
      {OP_OR, TS_U8, 12, 10, 14},
      {OP_XOR, TS_BOOL, 1, 1, 0},
      {OP_NEG, TS_U8, 1, 0, 255},
      {OP_ABS, TS_I16, INT16_MIN, 0, INT16_MIN},
      {OP_ABS, TS_U64, -1, 0, -1},
      {OP_NOT, TS_U32, 0, 0, UINT32_MAX},
      {OP_NOT, TS_BOOL, 1, 0, 0},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    opcode op = cases[i].op;
    scalar x = {cases[i].x}, y = {cases[i].y};
    scalar result = operations[op].arity == 1 ? scalar_unary(op, cases[i].type, x)
                                              : scalar_binary(op, cases[i].type, x, y);
    assert_int_equal(result.integer, cases[i].result);
  }
}

static scalar of_reals(opcode op, ts_type type, double x, double y) {
  return scalar_binary(op, type, (scalar){.real = x}, (scalar){.real = y});
}

TEST(float_operations_round_to_their_type) {
  assert_true(of_reals(OP_ADD, TS_F32, 1, 0x1p-24).real == 1);
  assert_true(of_reals(OP_ADD, TS_F64, 1, 0x1p-24).real > 1);
  assert_true(of_reals(OP_ADD, TS_F16, 2048, 1).real == 2048);
  assert_true(of_reals(OP_ADD, TS_BF16, 256, 3).real == 260);
  assert_true(of_reals(OP_DIV, TS_F32, 1, 3).real == 1.0F / 3.0F);
  assert_true(scalar_unary(OP_ROUND, TS_F32, (scalar){.real = 2.5}).real == 2);
  assert_true(scalar_unary(OP_ROUND, TS_F32, (scalar){.real = -3.5}).real == -4);
  assert_true(scalar_unary(OP_EXP, TS_F32, (scalar){.real = 1}).real == 2.7182817F);
}

TEST(nan_wins_min_and_max_and_equals_nothing) {
  for (opcode op = OP_MIN; op <= OP_MAX; op++)
    assert_true(isnan(of_reals(op, TS_F32, NAN, 1).real) &&
                isnan(of_reals(op, TS_F32, 1, NAN).real));
  for (opcode op = OP_EQ; op <= OP_LE; op++)
    assert_int_equal(of_reals(op, TS_F32, NAN, NAN).integer, op == OP_NE);
}

TEST(a_float_truncates_and_saturates_into_an_integer) {
  static const struct {
    ts_type to;
    double x;
    int64_t result;
  } cases[] = {
      {TS_I8, -1.9, -1},
      {TS_I8, 300, 127},
      {TS_I8, -300, -128},
      {TS_U8, -5, 0},
      {TS_I32, NAN, 0},
      {TS_I64, 0x1p63, INT64_MAX},
      {TS_U64, 1e30, -1},
      {TS_U64, 0x1p63, INT64_MIN},
      {TS_I64, -INFINITY, INT64_MIN},
      {TS_BOOL, 0.25, 1},
      {TS_BOOL, -0.0, 0},
      {TS_BOOL, NAN, 1},
  };
  for (int i = 0; i < COUNT_OF(cases); i++)
    assert_int_equal(scalar_from_double(cases[i].to, cases[i].x).integer, cases[i].result);
}

TEST(an_integer_wraps_into_another_and_rounds_once_into_f32) {
  assert_int_equal(scalar_from_int(TS_I8, 200).integer, -56);
  assert_int_equal(scalar_from_int(TS_BOOL, 256).integer, 1);
  assert_true(scalar_to_double(TS_U64, (scalar){-1}) == 0x1p64);
  assert_true(scalar_from_int(TS_F32, (1LL << 60) + (1LL << 36) + 1).real == 0x1p60 + 0x1p37);
}

TEST(a_double_reaches_a_half_through_f32) {
  assert_true(scalar_from_double(TS_F16, 1 + 0x1p-11 + 0x1p-40).real == 1);
}

ARENA_TEST(every_type_loads_what_was_stored_and_touches_nothing_else) {
  for (ts_type type = TS_F32; type <= TS_BOOL; type++) {
    void *elements = arena_alloc(a, 4, ts_type_size(type));
    scalar values[] = {{0}, scalar_lowest(type), scalar_highest(type), {0}};
    scalar_store(type, elements, 2, values[2]);
    scalar_store(type, elements, 1, values[1]);
    for (int i = 0; i < 4; i++)
      assert_int_equal(scalar_load(type, elements, i).integer, values[i].integer);
  }
  assert_int_equal(scalar_load(TS_BOOL, (uint8_t[]){2}, 0).integer, 1);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(halves_have_their_known_encodings),
      cmocka_unit_test(narrowing_rounds_to_nearest_and_ties_to_even),
      cmocka_unit_test(integer_operations_wrap_and_never_trap),
      cmocka_unit_test(float_operations_round_to_their_type),
      cmocka_unit_test(nan_wins_min_and_max_and_equals_nothing),
      cmocka_unit_test(a_float_truncates_and_saturates_into_an_integer),
      cmocka_unit_test(an_integer_wraps_into_another_and_rounds_once_into_f32),
      cmocka_unit_test(a_double_reaches_a_half_through_f32),
      cmocka_unit_test(every_type_loads_what_was_stored_and_touches_nothing_else),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
