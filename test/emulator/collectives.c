/* Fragments that are dealt out by the PTX manual's formulas multiply as plain matrices do. */
#include "snippets.h"

#include "base/random.h"
#include "ir/scalar.h"

typedef struct position {
  int row, column;
} position;

/* Of element i of the lane with that groupID and threadID_in_group. */
typedef position fragment(int group, int place, int i);

static position left_k8(int group, int place, int i) {
  return (position){i == 0 || i == 2 ? group : group + 8, i < 2 ? place : place + 4};
}

static position right_k8(int group, int place, int i) {
  return (position){i ? place + 4 : place, group};
}

static position left_k16(int group, int place, int i) {
  return (position){i < 2 || (4 <= i && i < 6) ? group : group + 8,
                    place * 2 + (i & 1) + (i < 4 ? 0 : 8)};
}

static position right_k16(int group, int place, int i) {
  return (position){place * 2 + (i & 1) + (i < 2 ? 0 : 8), group};
}

static position left_k32(int group, int place, int i) {
  return (position){i < 4 || (8 <= i && i < 12) ? group : group + 8,
                    place * 4 + (i & 3) + (i < 8 ? 0 : 16)};
}

static position right_k32(int group, int place, int i) {
  return (position){place * 4 + (i & 3) + (i < 4 ? 0 : 16), group};
}

static position accumulator(int group, int place, int i) {
  return (position){i < 2 ? group : group + 8, place * 2 + (i & 1)};
}

typedef struct matrix {
  int at[32][32];
} matrix;

/* Small enough for each type, and for exact sums. */
static matrix random_matrix(ts_type type, random_state *r) {
  matrix m;
  for (int row = 0; row < 32; row++)
    for (int column = 0; column < 32; column++)
      m.at[row][column] = (int)random_below(r, 256) - (type == TS_U8 ? 0 : 128);
  return m;
}

/* Each lane has 48 bytes: 16 of the left matrix, 16 of the sums, and 8 of the right. */
static void deal(char *to, const matrix *m, fragment *where, ts_type type, size_t bytes) {
  for (int lane = 0; lane < 32; lane++)
    for (int i = 0; i < (int)(bytes / ts_type_size(type)); i++) {
      position p = where(lane >> 2, lane % 4, i);
      scalar_store(type, to + 48 * lane, i, scalar_from_int(type, m->at[p.row][p.column]));
    }
}

typedef struct product {
  const char *form;
  ts_type left, right, sum;
  fragment *left_fragment, *right_fragment;
} product;

static void check_product(arena *a, product p) {
  const char *body = arena_format(
      a,
      "mad.wide.u32 %%d0, %%t, 48, %%in; ld.global.v4.b32 {%%r0, %%r1, %%r2, %%r3}, [%%d0];"
      "ld.global.v4.b32 {%%r4, %%r5, %%r6, %%r7}, [%%d0+16];"
      "ld.global.v2.b32 {%%r8, %%r9}, [%%d0+32];"
      "mma.sync.aligned.%s {%%r4, %%r5, %%r6, %%r7}, {%%r0, %%r1, %%r2, %%r3}, {%%r8, %%r9},"
      "{%%r4, %%r5, %%r6, %%r7};"
      "mad.wide.u32 %%d0, %%t, 16, %%out; st.global.v4.b32 [%%d0], {%%r4, %%r5, %%r6, %%r7};",
      p.form);
  random_state r = {1};
  matrix left = random_matrix(p.left, &r), right = random_matrix(p.right, &r),
         sums = random_matrix(p.sum, &r);
  host_buffer in = {arena_alloc(a, 32, 48), 32 * 48}, out = {arena_alloc(a, 32, 16), 32 * 16};
  deal(in.data, &left, p.left_fragment, p.left, 16);
  deal((char *)in.data + 16, &sums, accumulator, p.sum, 16);
  deal((char *)in.data + 32, &right, p.right_fragment, p.right, 8);
  assert_string_equal(snippet_run(a, (snippet){body, 1, 32, 0, in, out}), "");
  for (int i = 0; i < 32 * 4; i++) {
    position at = accumulator(i / 4 >> 2, i / 4 % 4, i % 4);
    int expected = sums.at[at.row][at.column];
    for (size_t term = 0; term < 32 / ts_type_size(p.left); term++)
      expected += left.at[at.row][term] * right.at[term][at.column];
    assert_true(scalar_to_double(p.sum, scalar_load(p.sum, out.data, i)) == expected);
  }
}

ARENA_TEST(each_mma_is_a_product_of_matrices) {
  static const product all[] = {
      {"m16n8k8.row.col.f32.tf32.tf32.f32", TS_F32, TS_F32, TS_F32, left_k8, right_k8},
      {"m16n8k16.row.col.f32.f16.f16.f32", TS_F16, TS_F16, TS_F32, left_k16, right_k16},
      {"m16n8k16.row.col.f32.bf16.bf16.f32", TS_BF16, TS_BF16, TS_F32, left_k16, right_k16},
      {"m16n8k32.row.col.s32.s8.s8.s32", TS_I8, TS_I8, TS_I32, left_k32, right_k32},
      {"m16n8k32.row.col.s32.u8.s8.s32", TS_U8, TS_I8, TS_I32, left_k32, right_k32},
      {"m16n8k32.row.col.s32.s8.u8.s32", TS_I8, TS_U8, TS_I32, left_k32, right_k32},
  };
  for (int i = 0; i < COUNT_OF(all); i++)
    check_product(a, all[i]);
}

/* Lane t stores the eight halves from 8 t on, and names the row of lane 31 - t. With two matrices,
 * the upper lanes name none. */
static void check_matrices(arena *a, int count, bool transposed) {
  const char *body = arena_format(
      a,
      "mad.wide.u32 %%d0, %%t, 16, %%in; mad.lo.u32 %%r4, %%t, 16, %%s;"
      "cp.async.cg.shared.global [%%r4], [%%d0], 16; cp.async.wait_all; bar.sync 0;"
      "sub.u32 %%r4, 31, %%t; mad.lo.u32 %%r4, %%r4, 16, %%s;"
      "setp.ge.u32 %%p0, %%t, %d; @%%p0 mov.u32 %%r4, 1;"
      "ldmatrix.sync.aligned.m8n8.x%d%s.shared.b16 {%%r0, %%r1%s}, [%%r4];"
      "mad.wide.u32 %%d0, %%t, 16, %%out; st.global.v4.b32 [%%d0], {%%r0, %%r1, %%r2, %%r3};",
      8 * count, count, transposed ? ".trans" : "", count == 4 ? ", %r2, %r3" : "");
  uint16_t in[256], out[32][4][2] = {0};
  for (int i = 0; i < COUNT_OF(in); i++)
    in[i] = (uint16_t)i;
  assert_string_equal(snippet_run(a, (snippet){body, 1, 32, 512, BUFFER_OF(in), BUFFER_OF(out)}),
                      "");
  for (int m = 0; m < count; m++)
    for (int row = 0; row < 8; row++)
      for (int column = 0; column < 8; column++)
        assert_int_equal(transposed ? out[4 * column + row / 2][m][row % 2]
                                    : out[4 * row + column / 2][m][column % 2],
                         8 * (31 - 8 * m - row) + column);
}

ARENA_TEST(ldmatrix_gives_four_lanes_a_row_or_a_column) {
  for (int count = 2; count <= 4; count += 2) {
    check_matrices(a, count, false);
    check_matrices(a, count, true);
  }
}

ARENA_TEST(butterflies_sum_over_a_part_of_a_warp) {
  const char *body = "and.b32 %r2, %t, 28; shl.b32 %r2, 15, %r2; mov.u32 %r0, %t;"
                     "shfl.sync.bfly.b32 %r0, %r0, 2, 31, %r2; add.u32 %r0, %r0, %t;"
                     "shfl.sync.bfly.b32 %r1, %r0, 1, 31, %r2; add.u32 %r0, %r0, %r1;"
                     "st.global.u32 [%out4], %r0;";
  uint32_t out[44] = {0};
  assert_string_equal(snippet_run(a, (snippet){body, 1, 44, .out = BUFFER_OF(out)}), "");
  for (int thread = 0; thread < COUNT_OF(out); thread++)
    assert_int_equal(out[thread], thread / 4 * 16 + 6);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_mma_is_a_product_of_matrices),
      cmocka_unit_test(ldmatrix_gives_four_lanes_a_row_or_a_column),
      cmocka_unit_test(butterflies_sum_over_a_part_of_a_warp),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
