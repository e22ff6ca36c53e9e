/* Tensor maps, boxes, mbarriers and wgmma do what the manual says, and each misuse is reported. */
#include "emulator/maps.h"
#include "emulator/numbers.h"
#include "snippets.h"

#include <string.h>

enum { ROWS = 60, TERMS = 56, PITCH = 64, BOX_BYTES = 64 * 128, THREADS = 256 };

/* The box juts out of the matrix on both sides. */
static const tensor_map matrix = {
    0, 2, 0, {TERMS, ROWS, 1}, {2, 2 * PITCH, 2 * PITCH *ROWS}, {64, 64, 1}};

#define STEP "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%r4, %r5, %r6, %r7}, "
#define FIRST_STEP STEP "%d1, %d1, 1, 1, 1, 0, 0;"
#define OPEN "@%p0 mbarrier.init.shared::cta.b64 [%s+8192], 1;"
#define FENCE "fence.proxy.async.shared::cta;"
#define EXPECT "@%p0 mbarrier.arrive.expect_tx.shared::cta.b64 _, [%s+8192], 8192;"
#define FETCH                                                                                      \
  "@%p0 cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%s], [%d0, "  \
  "{0, 0, 0}], [%s+8192];"
#define AWAIT                                                                                      \
  "again: mbarrier.try_wait.parity.shared::cta.b64 %p1, [%s+8192], %r1; @!%p1 bra again;"
#define WAIT "wgmma.wait_group.sync.aligned 0;"
#define CLOSE "@%p0 mbarrier.inval.shared::cta.b64 [%s+8192];"
#define BARRIER "bar.sync 0;"
#define SUM_OUT "mad.wide.u32 %d3, %t, 16, %out; st.global.v4.b32 [%d3], {%r4, %r5, %r6, %r7};"
#define START_OF_SHARED "cvt.u64.u32 %d1, %s; shr.u64 %d1, %d1, 4;"

/* In each of three turns, both warpgroups add the box times the transpose of its first 8 rows, over
 * the first and the last 16 terms. */
static const char product[] =
    "setp.eq.u32 %p0, %t, 0; setp.lt.u32 %p3, %t, 255; mov.b64 %d0, map; cvta.param.u64 %d0, "
    "%d0;\n" START_OF_SHARED "or.b64 %d1, %d1, 0x4000004000010000; add.u64 %d2, %d1, 6;\n"
    "mov.b32 %r4, 0; mov.b32 %r5, 0; mov.b32 %r6, 0; mov.b32 %r7, 0; mov.u32 %r0, 0;\n" OPEN FENCE
        BARRIER "\nturn: and.b32 %r1, %r0, 1;" EXPECT FETCH "\n" AWAIT
    "\nwgmma.fence.sync.aligned;" FIRST_STEP STEP "%d2, %d2, 1, 1, 1, 0, 0;\n"
    "wgmma.commit_group.sync.aligned;" WAIT BARRIER
    "\nadd.u32 %r0, %r0, 1; setp.lt.u32 %p2, %r0, 3; @%p2 bra turn;\n" CLOSE SUM_OUT;

static int element(int row, int term) { return (row * 7 + term * term) % 11 - 5; }

static const char *run_on_matrix(arena *a, const char *body, void *out, size_t bytes) {
  uint16_t in[ROWS][PITCH];
  for (int n = 0; n < ROWS * PITCH; n++)
    in[n / PITCH][n % PITCH] = (uint16_t)real_bits(F16, element(n / PITCH, n % PITCH));
  return snippet_run(
      a, (snippet){body, 1, THREADS, BOX_BYTES + 1024, BUFFER_OF(in), {out, bytes}, &matrix});
}

static int row_of(int thread, int sum) {
  return thread / 32 % 4 * 16 + thread % 32 / 4 + sum / 2 % 2 * 8;
}
static int column_of(int thread, int sum) { return sum / 4 * 8 + thread % 4 * 2 + sum % 2; }

ARENA_TEST(a_wgmma_multiplies_a_box_that_has_zeros_beyond_its_tensor) {
  float sums[THREADS][4] = {0};
  assert_string_equal(run_on_matrix(a, product, sums, sizeof sums), "");
  for (int n = 0; n < 4 * THREADS; n++) {
    int row = row_of(n / 4, n % 4), column = column_of(n / 4, n % 4), expected = 0;
    for (int term = 0; row < ROWS && term < TERMS; term += term == 15 ? 33 : 1)
      expected += 3 * element(row, term) * element(column, term);
    assert_true(sums[n / 4][n % 4] == (float)expected);
  }
}

static const char *edited(arena *a, const char *text, const char *old, const char *new) {
  const char *at = strstr(text, old);
  assert_non_null(at);
  return arena_format(a, "%.*s%s%s", (int)(at - text), text, new, at + strlen(old));
}

ARENA_TEST(a_box_is_swizzled_and_may_start_before_its_tensor) {
  static const int third_row[] = {3, 2, 1, 0, 7, 6, 5, 4}; /* of the manual's figure */
  uint16_t chunks[THREADS][8] = {0};
  const char *body = edited(a, product, "{0, 0, 0}", "{-8, -2, 0}");
  body = edited(a, body, CLOSE,
                "mad.lo.u32 %r8, %t, 16, %s; ld.shared.v4.b32 {%r4, %r5, %r6, %r7}, [%r8];");
  assert_string_equal(run_on_matrix(a, body, chunks, sizeof chunks), "");
  for (int n = 0; n < 64; n++) {
    int term = third_row[n / 8] * 8 + n % 8 - 8;
    assert_int_equal(chunks[1 * 8 + n / 8][n % 8], 0);
    assert_true(half_of(chunks[11 * 8 + n / 8][n % 8]) == (float)(term < 0 ? 0 : element(9, term)));
  }
}

/* Threads copy 8 KiB to shared memory, where the left factor and the right have the same start. */
static const char from_stores[] =
    "mad.wide.u32 %d0, %t, 32, %in; mad.lo.u32 %r0, %t, 32, %s;"
    "ld.global.v2.b64 {%d4, %d5}, [%d0]; st.shared.v2.b64 [%r0], {%d4, %d5};"
    "ld.global.v2.b64 {%d4, %d5}, [%d0+16]; st.shared.v2.b64 [%r0+16], {%d4, %d5};" FENCE BARRIER
        START_OF_SHARED "or.b64 %d1, %d1, LAYOUT; wgmma.fence.sync.aligned;"
    "wgmma.mma_async.sync.aligned.m64n16k32.s32.u8.s8 {%r4, %r5, %r6, %r7, %r8, %r9, %r10, %r11}, "
    "%d1, %d1, 0; wgmma.commit_group.sync.aligned;" WAIT
    "mad.wide.u32 %d3, %t, 32, %out; st.global.v4.b32 [%d3], {%r4, %r5, %r6, %r7};"
    "st.global.v4.b32 [%d3+16], {%r8, %r9, %r10, %r11};";

ARENA_TEST(each_layout_of_a_descriptor_is_read_as_documented) {
  static const struct {
    const char *bits;
    int row_bytes, group_bytes, half_bytes, first_chunks[8];
  } layouts[] = {{"0x0000001000080000", 16, 256, 128, {0}},
                 {"0xc000001000010000", 32, 256, 16, {0, 0, 0, 0, 1, 1, 1, 1}},
                 {"0x8000004000010000", 64, 1024, 16, {0, 0, 1, 1, 2, 2, 3, 3}},
                 {"0x4000004000010000", 128, 1024, 16, {0, 1, 2, 3, 4, 5, 6, 7}}};
  for (int l = 0; l < COUNT_OF(layouts); l++) {
    uint8_t in[BOX_BYTES] = {0};
    int32_t sums[THREADS][8] = {0};
    for (int row = 0; row < 64; row++)
      for (int term = 0; term < 32; term++)
        in[row / 8 * layouts[l].group_bytes + row % 8 * layouts[l].row_bytes + term % 16 +
           (term / 16 * layouts[l].half_bytes ^ 16 * layouts[l].first_chunks[row % 8])] =
            (uint8_t)element(row, term);
    snippet s = {edited(a, from_stores, "LAYOUT", layouts[l].bits),
                 1,
                 THREADS,
                 BOX_BYTES,
                 BUFFER_OF(in),
                 BUFFER_OF(sums)};
    assert_string_equal(snippet_run(a, s), "");
    for (int n = 0; n < 8 * THREADS; n++) {
      int expected = 0;
      for (int term = 0; term < 32; term++)
        expected +=
            (uint8_t)element(row_of(n / 8, n % 8), term) * element(column_of(n / 8, n % 8), term);
      assert_int_equal(sums[n / 8][n % 8], expected);
    }
    s.body = edited(a, s.body, FENCE BARRIER, BARRIER FENCE);
    assert_contains(snippet_run(a, s), "with no fence.proxy.async and barrier after it");
  }
}

/* ---- Faults ---- */

/* Both replace the first `old` in the product. A null twin leaves it as it is. */
typedef struct twins {
  const char *old, *sound, *faulty, *report;
} twins;

static void check(arena *a, const twins *all, int count) {
  float sums[THREADS][4] = {0};
  for (const twins *t = all; t < all + count; t++) {
    if (t->sound)
      assert_string_equal(run_on_matrix(a, edited(a, product, t->old, t->sound), sums, sizeof sums),
                          "");
    assert_contains(run_on_matrix(a, edited(a, product, t->old, t->faulty), sums, sizeof sums),
                    t->report);
  }
}

#define READ "ld.shared.u32 %r8, [%s+16];"
#define WRITE "@!%p3 st.shared.u32 [%s+16], 0;"
#define ONLY_IF(condition, code) "@!" condition " bra past;" code "past:"

ARENA_TEST(an_mbarrier_must_be_valid_and_its_counts_must_add_up) {
  static const twins all[] = {
      {OPEN, NULL, "", "mbarrier at byte 8192 of shared memory, which is not initialised"},
      {OPEN, OPEN CLOSE OPEN, OPEN OPEN, "which is still valid"},
      {OPEN, NULL, OPEN CLOSE, "which is not initialised"},
      {OPEN FENCE BARRIER, OPEN BARRIER "@%p0 " FENCE, OPEN FENCE, "race in shared memory"},
      {FENCE, "@%p0 " FENCE, "", "with no fence.proxy.async"},
      {"8192], 1;", NULL, "8196], 1;", "misaligned"},
      {"8192], 1;", NULL, "8192], 0;", "arrivals, and not 0"},
      {"8192], 1;", NULL, "8192], 2;", "completed 0 phases and lacks 1 arrivals and 0 bytes"},
      {"], 8192;", NULL, "], 8208;",
       "waits for ever at an mbarrier, which has completed 0 phases and lacks 0 arrivals and 16 "
       "bytes"},
      {"], 8192;", NULL, "], 1048576;", "counts up to 1048575 bytes"},
      {EXPECT, NULL, EXPECT EXPECT, "whose last phase may not be complete"},
      {FETCH, NULL, FETCH EXPECT, "whose last phase may not be complete"},
      {"%r1, %r0, 1;", NULL, "%r1, %r0, 0;",
       "waits for ever at an mbarrier, which has completed 2"},
      {"%r1, %r0, 1;", NULL, "%r1, %r0, 3;", "the parity 2"},
      {CLOSE, CLOSE "@%p0 st.shared.u32 [%s+8196], 0;", "@%p0 st.shared.u32 [%s+8196], 0;",
       "still valid"},
      {CLOSE, "", EXPECT FETCH, "the block ends, and nobody has waited for this box"},
      {CLOSE, NULL, EXPECT FETCH CLOSE, "may yet arrive at"},
  };
  check(a, all, COUNT_OF(all));
}

ARENA_TEST(a_box_is_off_limits_until_its_phase_is_known_to_be_complete) {
  static const twins all[] = {
      {AWAIT, NULL, "", "thread 0: reads byte 0 of shared memory before it has waited"},
      {AWAIT, ONLY_IF("%p0", AWAIT) BARRIER, ONLY_IF("%p3", AWAIT), "thread 255: reads byte 0"},
      {AWAIT, AWAIT READ, BARRIER READ AWAIT,
       "reads byte 16 of shared memory before it has waited"},
      {AWAIT, AWAIT WRITE FENCE BARRIER, WRITE AWAIT FENCE BARRIER,
       "writes byte 16 of shared memory before it has waited"},
      {FETCH, NULL, FETCH FETCH, "writes byte 0 of shared memory before it has waited"},
      /* The first warps stall until a later one has asked for the box. */
      {"%p0, %t, 0;", "%p0, %t, 200;", "%p0, %t, 256;", "not initialised"},
      {OPEN FENCE, OPEN WRITE FENCE, OPEN FENCE WRITE,
       "which thread 255 wrote at line 13 with no fence"},
      {WAIT BARRIER, WAIT READ BARRIER, WAIT BARRIER "setp.eq.u32 %p4, %t, 0; @!%p4 " READ,
       "writes byte 16, which"},
  };
  check(a, all, COUNT_OF(all));
}

ARENA_TEST(a_box_must_be_aligned_and_have_a_map) {
  static const twins all[] = {
      {"bytes [%s]", NULL, "bytes [%s+64]", "64 past a multiple of 128"},
      {"bytes [%s]", NULL, "bytes [%s+1152]", "out of bounds"},
      {"bytes [%s]", NULL, "bytes [%s+128]", "writes the mbarrier at byte 8192"},
      {"{0, 0, 0}", "{8, 100, 7}", "{4, 0, 0}", "a box starts at element 4"},
      {"cvta.param.u64 %d0, %d0;", NULL, "", "the generic address of a parameter"},
      {"%d0, map;", NULL, "%d0, in;", "not encoded by the driver"},
      {FETCH, NULL,
       "@%p0 cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%s], "
       "[%d0, {0, 0}], [%s+8192];",
       "gives 2 coordinates to a tensor map of 3"},
  };
  check(a, all, COUNT_OF(all));
  uint16_t too_few[ROWS - 1][PITCH] = {0};
  snippet s = {product, 1, THREADS, BOX_BYTES + 8, BUFFER_OF(too_few), .map = &matrix};
  assert_contains(snippet_run(a, s), "out of bounds: reads 16 bytes at offset 7552 of a global");
}

ARENA_TEST(the_operands_of_a_wgmma_are_off_limits_while_it_is_in_flight) {
  static const twins all[] = {
      {WAIT BARRIER, NULL, WAIT, "which warpgroup 0 may still read for the wgmma of line 16"},
      {WAIT BARRIER, NULL, BARRIER WAIT, "may still read"},
      {WAIT BARRIER, WAIT BARRIER WRITE FENCE BARRIER, WAIT WRITE FENCE BARRIER,
       "thread 255: writes byte 16 of shared memory, which warpgroup 0 may still read"},
      {"aligned 0;", NULL, "aligned 1;", "may still read"},
      {"wgmma.commit_group.sync.aligned;", NULL, "", "may still read"},
      {WAIT, WAIT "mov.b32 %r8, %r7;", "mov.b32 %r8, %r7;" WAIT, "uses a sum of a wgmma"},
      {"wgmma.fence.sync.aligned;", NULL, "", "no wgmma.fence"},
      {FIRST_STEP, "mov.b32 %r8, 0;" FIRST_STEP, "mov.b32 %r5, 0;" FIRST_STEP, "no wgmma.fence"},
  };
  check(a, all, COUNT_OF(all));
}

ARENA_TEST(a_warpgroup_must_be_whole_and_agree_on_valid_descriptors) {
  static const twins all[] = {
      {FIRST_STEP, "setp.lt.u32 %p4, %t, 128;" ONLY_IF("%p4", FIRST_STEP),
       "setp.lt.u32 %p4, %t, 96;" ONLY_IF("%p4", FIRST_STEP),
       "a warpgroup's instruction lacks thread 96"},
      {FIRST_STEP, NULL, ONLY_IF("%p3", FIRST_STEP), "lacks thread 255"},
      {"%d1, 6;", "%d1, 6; setp.ge.u32 %p4, %t, 128; @%p4 add.u64 %d2, %d1, 2;",
       "%d1, 6; setp.ge.u32 %p4, %t, 160; @%p4 add.u64 %d2, %d1, 2;",
       "thread 160: the descriptor of a wgmma differs from thread 128's"},
      {"%d1, 6;", NULL, "%d1, 7;", "starts beyond the first row"},
      {"%d1, 6;", NULL, "%d1, 8;", "starts beyond the first row"},
      {"0x40000040", NULL, "0x40000080", "the mbarrier at byte 8192"},
      {"0x40000040", NULL, "0x40000400", "out of bounds"},
      {"0x40000040", NULL, "0x60000040", "reserved bits"},
      {"1, 1, 0, 0;", "-1, 1, 0, 0;", "1, 1, 0, 1;", "not transposed"},
      {"m64n8k16", NULL, "m64n12k16", "no such wgmma has 12 columns"},
      {"%d1, %d1, 1, 1, 1, 0, 0;", NULL,
       "{0}, {1}, {2}, {3}, {4}, {5}, {6}, {7}, {8}, {9}, {10}, {11}, {12}, {13}, {14};",
       "too many operands"},
  };
  check(a, all, COUNT_OF(all));
  uint16_t in[ROWS][PITCH] = {0};
  snippet s = {product, 1, 224, BOX_BYTES + 8, BUFFER_OF(in), .map = &matrix};
  assert_contains(snippet_run(a, s), "lacks thread 224");
}

/* ---- Encoding ---- */

enum {
  PLACE,
  TYPE,
  RANK,
  ADDRESS,
  WIDTH,
  HEIGHT,
  DEPTH,
  ROW_STRIDE,
  PLANE_STRIDE,
  BOX_WIDTH,
  BOX_HEIGHT,
  STEP_DOWN,
  INTERLEAVE,
  SWIZZLE,
  PROMOTION,
  FILL,
  FIELDS
};

static cuda_result encode_with(int field, uint64_t value) {
  uint64_t f[FIELDS] = {0, ENCODE_16_BITS, 3, 4096, 40, 10, 2, 96, 960, 32, 8, 1, 0, 2};
  f[field] = value;
  _Alignas(CUDA_MAP_ALIGNMENT) char room[2 * MAP_BYTES];
  return tiled_map_encode((cuda_map *)(room + f[PLACE]), (unsigned)f[TYPE], (uint32_t)f[RANK],
                          (void *)f[ADDRESS], &f[WIDTH], &f[ROW_STRIDE],
                          (uint32_t[]){(uint32_t)f[BOX_WIDTH], (uint32_t)f[BOX_HEIGHT], 1},
                          (uint32_t[]){1, (uint32_t)f[STEP_DOWN], 1}, (unsigned)f[INTERLEAVE],
                          (unsigned)f[SWIZZLE], (unsigned)f[PROMOTION], (unsigned)f[FILL]);
}

TEST(a_tensor_map_must_meet_each_requirement_of_the_driver) {
  const uint64_t two_32 = (uint64_t)1 << 32, two_40 = (uint64_t)1 << 40;
  const struct {
    int field;
    uint64_t valid, invalid;
  } all[] = {{PLACE, 64, 32},
             {TYPE, 9, 13},
             {TYPE, 0, ENCODE_32_BITS},
             {RANK, 1, 0},
             {RANK, 2, 6},
             {ADDRESS, 16, 8},
             {WIDTH, 48, 49},
             {WIDTH, 1, 0},
             {HEIGHT, 10, 11},
             {DEPTH, two_32, two_32 + 1},
             {ROW_STRIDE, 80, 88},
             {PLANE_STRIDE, two_40 - 16, two_40},
             {BOX_WIDTH, 8, 12},
             {BOX_WIDTH, 32, 40},
             {BOX_HEIGHT, 256, 257},
             {BOX_HEIGHT, 1, 0},
             {STEP_DOWN, 8, 9},
             {STEP_DOWN, 2, 0},
             {INTERLEAVE, 1, 2},
             {SWIZZLE, 0, 1},
             {SWIZZLE, 3, 4},
             {PROMOTION, 3, 4},
             {FILL, 0, 1}};
  for (int n = 0; n < COUNT_OF(all); n++)
    if (encode_with(all[n].field, all[n].valid) != CUDA_OK ||
        encode_with(all[n].field, all[n].invalid) != CUDA_INVALID_VALUE)
      fail_msg("case %d", n);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_wgmma_multiplies_a_box_that_has_zeros_beyond_its_tensor),
      cmocka_unit_test(a_box_is_swizzled_and_may_start_before_its_tensor),
      cmocka_unit_test(each_layout_of_a_descriptor_is_read_as_documented),
      cmocka_unit_test(an_mbarrier_must_be_valid_and_its_counts_must_add_up),
      cmocka_unit_test(a_box_is_off_limits_until_its_phase_is_known_to_be_complete),
      cmocka_unit_test(a_box_must_be_aligned_and_have_a_map),
      cmocka_unit_test(the_operands_of_a_wgmma_are_off_limits_while_it_is_in_flight),
      cmocka_unit_test(a_warpgroup_must_be_whole_and_agree_on_valid_descriptors),
      cmocka_unit_test(a_tensor_map_must_meet_each_requirement_of_the_driver),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
