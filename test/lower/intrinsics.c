/* Intrinsics give the formula's result, remainders included, and wrong uses of them are refused. */
#include "codegen/codegen.h"
#include "lower/differential.h"
#include "lower/lower.h"
#include "schedule/intrinsic.h"
#include "support/building.h"

#include <string.h>

#define HEADER "tensorsched-trace 1\n"

#ifdef __x86_64__
#define INSTRUCTION "pmaddwd"
#define TERMS "  %terms = call <4 x i32> @llvm.x86.sse2.pmadd.wd(<8 x i16> %each, <8 x i16> %w)\n"
#define DECLARATION "declare <4 x i32> @llvm.x86.sse2.pmadd.wd(<8 x i16>, <8 x i16>)\n"
#else
#define INSTRUCTION "addp"
#define TERMS                                                                                      \
  "  %left = sext <8 x i16> %each to <8 x i32>\n"                                                  \
  "  %right = sext <8 x i16> %w to <8 x i32>\n"                                                    \
  "  %all = mul <8 x i32> %left, %right\n"                                                         \
  "  %low = shufflevector <8 x i32> %all, <8 x i32> poison, <4 x i32> <i32 0, i32 1, i32 2, i32 "  \
  "3>\n"                                                                                           \
  "  %high = shufflevector <8 x i32> %all, <8 x i32> poison, <4 x i32> <i32 4, i32 5, i32 6, i32 " \
  "7>\n"                                                                                           \
  "  %terms = call <4 x i32> @llvm.aarch64.neon.addp.v4i32(<4 x i32> %low, <4 x i32> %high)\n"
#define DECLARATION "declare <4 x i32> @llvm.aarch64.neon.addp.v4i32(<4 x i32>, <4 x i32>)\n"
#endif

static const char pairs[] =
    "define <4 x i32> @implementation(<2 x i16> %x, <8 x i16> %w, <4 x i32> %sums) {\n"
    "  %each = shufflevector <2 x i16> %x, <2 x i16> poison,\n"
    "      <8 x i32> <i32 0, i32 1, i32 0, i32 1, i32 0, i32 1, i32 0, i32 1>\n" TERMS
    "  %new = add <4 x i32> %sums, %terms\n"
    "  ret <4 x i32> %new\n"
    "}\n" DECLARATION;

static ts_expr wide_product(ts_builder *b, ts_expr x, ts_expr y) {
  return ts_mul(b, ts_cast(b, TS_I32, x), ts_cast(b, TS_I32, y));
}

static const program *description(arena *a, int64_t lanes) {
  ts_builder *b = ts_builder_create();
  ts_tensor x = ts_input(b, "x", TS_I16, SHAPE(2)), w = ts_input(b, "w", TS_I16, SHAPE(lanes, 2));
  ts_expr j = ts_axis(b, lanes), r = ts_axis(b, 2);
  ts_output(b, "y",
            TS_COMPUTE(b, TS_SUM(b, wide_product(b, TS_AT(b, x, r), TS_AT(b, w, j, r)), r), j));
  return finish_in(a, b)->program;
}

/* t2 = t0 @ t1, with the factors in the other order than the description's. */
static const program *matmul(arena *a, int64_t rows, int64_t terms, int64_t columns) {
  ts_builder *b = ts_builder_create();
  ts_tensor x = ts_input(b, "x", TS_I16, SHAPE(rows, terms));
  ts_tensor w = ts_constant(b, "w", TS_I16, SHAPE(terms, columns),
                            random_elements(a, TS_I16, terms * columns, &(random_state){1}));
  ts_expr i = ts_axis(b, rows), j = ts_axis(b, columns), r = ts_axis(b, terms);
  ts_expr product = wide_product(b, TS_AT(b, w, r, j), TS_AT(b, x, i, r));
  ts_output(b, "y", TS_COMPUTE(b, TS_SUM(b, product, r), i, j));
  return finish_in(a, b)->program;
}

static target target_with(arena *a, const char *implementation) {
  target t = target_with_lanes(a, 4);
  t.intrinsics = intrinsic_add(a, NULL, "pairs", description(a, 4), implementation);
  return t;
}

#define TILED HEADER "split t2 l1 4\nsplit t2 l2 2\n"
#define TENSORIZED TILED "reorder t2 l3 l5 l0 l4 l6\ntensorize t2 l4 pairs\n"

ARENA_TEST(any_shape_agrees_whether_its_operands_are_packed_or_gathered) {
  static const char *const traces[] = {TENSORIZED,
                                       TENSORIZED "unroll t2 l0\nlayout t1 d1/4 d0/2 d1/1 d0/1\n"};
  target t = target_with(a, pairs);
  random_state r = {1};
  for (int i = 0; i < 40; i++) {
    int64_t rows = 1 + random_below(&r, 4), terms = random_below(&r, 8);
    assert_agrees(a, matmul(a, rows, terms, 1 + random_below(&r, 13)), traces[i % 2], &t, &r,
                  "pairs");
  }
}

ARENA_TEST(the_implementation_is_inlined_into_the_kernel) {
  target t = target_with(a, pairs);
  image code = generate_image(a, lower(a, matmul(a, 3, 7, 9), TENSORIZED, &t, NULL), &t);
  const char *text = disassemble_image(a, &code, &t);
  assert_contains(text, INSTRUCTION);
  assert_null(strstr(text, "call"));
}

typedef struct misuse {
  const char *trace, *implementation, *words;
} misuse;

static void compile_misuse(arena *a, void *data) {
  const misuse *m = data;
  target t = target_with(a, m->implementation);
  generate_image(a, lower(a, matmul(a, 4, 4, 4), m->trace, &t, NULL), &t);
}

TEST(a_wrong_use_or_implementation_is_refused_with_its_cause) {
  static const misuse cases[] = {
      {TILED "tensorize t2 l5 others", pairs, "no intrinsic \"others\""},
      {TILED "tensorize t2 l6 pairs", pairs, "pairs has 2 axes"},
      {TILED "tensorize t2 l5 pairs", pairs, "the space and then the reduction axes"},
      {TENSORIZED "reorder t2 l6 l4", pairs, "the space and then the reduction axes"},
      {HEADER "cache_write t2\ntensorize t2 l0 pairs", pairs, "does not have the formula"},
      {HEADER "split t2 l2 2\nfuse t2 l0 l1\nsplit t2 l5 4\nreorder t2 l3 l7\ncache_read t2 t0\n"
              "tensorize t2 l7 pairs\ncompute_at t3 t2 l7",
       pairs, "with nothing computed at them"},
      {TENSORIZED, "define nothing", "is not LLVM assembly"},
      {TENSORIZED, "define i32 @implementation() { ret i32 0 }",
       "as <4 x i32> (<2 x i16>, <8 x i16>, <4 x i32>)"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++)
    assert_fails(compile_misuse, (void *)&cases[i], TS_ERROR_INVALID, cases[i].words);
}

/* Both factors of a batch of dot products follow the batch, where only one of the intrinsic's does.
 */
static void tensorize_dot_products(arena *a, __attribute__((unused)) void *data) {
  ts_builder *b = ts_builder_create();
  ts_tensor x = ts_input(b, "x", TS_I16, SHAPE(4, 2));
  ts_expr j = ts_axis(b, 4), r = ts_axis(b, 2), element = TS_AT(b, x, j, r);
  ts_output(b, "y", TS_COMPUTE(b, TS_SUM(b, wide_product(b, element, element), r), j));
  target t = target_with(a, pairs);
  lower(a, finish_in(a, b)->program, HEADER "tensorize t1 l0 pairs", &t, NULL);
}

TEST(an_operand_that_moves_otherwise_is_refused) {
  assert_fails(tensorize_dot_products, NULL, TS_ERROR_INVALID, "an operand moves along a loop");
}

static void add_with_six_lanes(arena *a, void *name) {
  intrinsic_add(a, target_with(a, pairs).intrinsics, name, description(a, 6), pairs);
}

TEST(a_bad_name_or_description_is_refused) {
  assert_fails(add_with_six_lanes, "two words", TS_ERROR_INVALID,
               "letters, digits and underscores");
  assert_fails(add_with_six_lanes, "pairs", TS_ERROR_INVALID, "a name of its own");
  assert_fails(add_with_six_lanes, "six", TS_ERROR_INVALID, "a power of two");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      differential_test(any_shape_agrees_whether_its_operands_are_packed_or_gathered),
      cmocka_unit_test(the_implementation_is_inlined_into_the_kernel),
      cmocka_unit_test(a_wrong_use_or_implementation_is_refused_with_its_cause),
      cmocka_unit_test(an_operand_that_moves_otherwise_is_refused),
      cmocka_unit_test(a_bad_name_or_description_is_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
