/* The corners of instructions in which the PTX manual differs from C. test/codegen tries the rest
 * on every operation and type. */
#include "snippets.h"

/* Each leaves its result in %r0. */
static const struct {
  const char *body;
  uint32_t result;
} cases[] = {
    {"shl.b32 %r0, 1, 32;", 0},
    {"shr.s32 %r0, -8, 200;", 0xffffffff},
    {"shr.u16 %h0, -1, 65537; cvt.u32.u16 %r0, %h0;", 0},
    {"shf.l.wrap.b32 %r0, 0x80000000, 3, 33;", 7},
    {"shf.r.wrap.b32 %r0, 2, 1, 1;", 0x80000001},
    {"bfe.s32 %r0, 0x0f80, 4, 8;", 0xfffffff8},
    {"bfe.s32 %r0, 0x80000000, 28, 8;", 0xfffffff8},
    {"bfe.u32 %r0, 0x80000000, 28, 8;", 8},
    {"bfe.s32 %r0, -1, 3, 0;", 0},
    {"bfi.b32 %r0, 0x1ab, 0x11111111, 8, 8;", 0x1111ab11},
    {"prmt.b32 %r0, 0x33228000, 0x77665544, 0x7942U;", 0x77ff4422},
    {"clz.b32 %r0, 0x10000;", 15},
    {"popc.b32 %r0, -1;", 32},
    {"mul.hi.s32 %r0, -2, 3;", 0xffffffff},
    {"mul.hi.s64 %d0, -4, 0x4000000000000000; cvt.u32.u64 %r0, %d0;", 0xffffffff},
    {"mul.wide.s16 %r0, 0xffff, 2;", 0xfffffffe},
    {"rem.s32 %r0, -7, 2;", 0xffffffff},
    {"div.s64 %d0, 0x8000000000000000, -1; mov.b64 {_, %r0}, %d0;", 0x80000000},
    {"dp4a.u32.s32 %r0, 0xff02, 0xff03, 1000;", 1000 + 6 - 255},
    {"mov.b32 %r0, {0x1234, -1};", 0xffff1234},
    {"{ .reg .b16 low; mov.b32 {low, %h0}, 0x80010002; } cvt.s32.s16 %r0, %h0;", 0xffff8001},
    {"st.local.u8 [own], 0x180; ld.local.s8 %r0, [own];", 0xffffff80},
    {"ld.global.u16 %r0, [table+2];", 8},
    {"cvt.rzi.s32.f32 %r0, 0f7F800000;", 0x7fffffff},
    {"cvt.rzi.u32.f32 %r0, 0fBF800000;", 0},
    {"cvt.rzi.s32.f32 %r0, 0f7FC00000;", 0},
    {"cvt.rzi.s32.f64 %r0, 0d7FF8000000000000;", 0x80000000},
    {"cvt.rni.s32.f32 %r0, 0f40200000;", 2},
    {"cvt.rn.f16x2.f32 %r0, 0f3F800000, 0f477FF000;", 0x3c007c00},
    {"cvt.rn.bf16x2.f32 %r0, 0f3F818000, 0f3F808000;", 0x3f823f80},
    {"add.f32 %r0, 0f7FC00001, 0f00000000;", 0x7fffffff},
    {"min.f32 %r0, 0f7FC00000, 0f3F800000;", 0x3f800000},
    {"min.NaN.f32 %r0, 0f7FC00000, 0f3F800000;", 0x7fffffff},
    {"max.f32 %r0, 0f80000000, 0f00000000;", 0},
    {"copysign.f32 %r0, 0f80000000, 0f3F800000;", 0xbf800000},
    {"setp.ne.f32 %p0, 0f7FC00000, 0f00000000; selp.u32 %r0, 1, 2, %p0;", 2},
    {"mov.pred %p0, -1; not.pred %p0, %p0; mov.u32 %r0, 1; @!%p0 mov.u32 %r0, 2;", 2},
};

ARENA_TEST(corners_are_as_the_manual_says) {
  for (int i = 0; i < COUNT_OF(cases); i++)
    for (int threads = 1; threads <= 32; threads += 31) {
      uint32_t out[32] = {0};
      const char *body = arena_format(a, "%s st.global.u32 [%%out4], %%r0;", cases[i].body);
      assert_string_equal(snippet_run(a, (snippet){body, 1, threads, .out = BUFFER_OF(out)}), "");
      if (out[threads - 1] != cases[i].result)
        fail_msg("%s gave %#x", cases[i].body, out[threads - 1]);
    }
}

ARENA_TEST(lanes_that_part_each_go_their_own_way) {
  const char *collatz = "add.u32 %r0, %t, 1; mov.u32 %r1, 0; bra test;"
                        "odd: mad.lo.u32 %r0, %r0, 3, 1; bra count;"
                        "done: st.global.u32 [%out4], %r1; ret;"
                        "step: and.b32 %r2, %r0, 1; setp.eq.u32 %p0, %r2, 1; @%p0 bra odd;"
                        "shr.u32 %r0, %r0, 1;"
                        "count: add.u32 %r1, %r1, 1;"
                        "test: setp.eq.u32 %p0, %r0, 1; @!%p0 bra step; bra done;";
  uint32_t out[45] = {0};
  assert_string_equal(snippet_run(a, (snippet){collatz, 1, 45, .out = BUFFER_OF(out)}), "");
  for (int thread = 0; thread < COUNT_OF(out); thread++) {
    int steps = 0;
    for (int x = thread + 1; x != 1; x = x % 2 ? 3 * x + 1 : x / 2)
      steps++;
    assert_int_equal(out[thread], steps);
  }
}

ARENA_TEST(a_short_copy_is_filled_up_with_zeros) {
  const char *body = "cp.async.ca.shared.global [%s4], [%in], 4, %t; cp.async.wait_all;"
                     "ld.shared.u32 %r0, [%s4]; st.global.u32 [%out4], %r0;";
  uint32_t in = 0x44332211, out[5] = {1};
  assert_string_equal(snippet_run(a, (snippet){body, 1, 5, 20, BUFFER_OF(in), BUFFER_OF(out)}), "");
  assert_memory_equal(out, ((uint32_t[]){0, 0x11, 0x2211, 0x332211, 0x44332211}), sizeof out);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(corners_are_as_the_manual_says),
      cmocka_unit_test(lanes_that_part_each_go_their_own_way),
      cmocka_unit_test(a_short_copy_is_filled_up_with_zeros),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
