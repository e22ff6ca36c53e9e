/* Products that warpgroups make of the copy engine's boxes agree with the interpreter in emulation,
 * and do not once a wait or a fence is taken out. */
#include "lower/differential.h"
#include "lower/random_schedule.h"
#include "support/building.h"

#include <stdlib.h>
#include <string.h>

typedef struct precision {
  ts_type data, weights, sum;
  const char *spelling;
  uint32_t allowed;
  uint64_t rewritten_for; /* features other than the target's, or 0 */
  bool turns_result;      /* which makes the weights the left factor */
} precision;

/* A GPU's rewrites make bytes u8 by s8. Those for AArch64 leave them signed. */
static const precision precisions[] = {
    {TS_F16, TS_F16, TS_F32, "k16.f32.f16.f16 "},
    {TS_BF16, TS_BF16, TS_F32, "k16.f32.bf16.bf16 "},
    {TS_U8, TS_I8, TS_I32, "k32.s32.u8.s8 "},
    {TS_I8, TS_I8, TS_I32, "k32.s32.s8.u8 ", .turns_result = true},
    {TS_F16, TS_F16, TS_F32, "k16.f32.f16.f16 "},
    {TS_I8, TS_I8, TS_I32, "k32.s32.s8.s8 ", .rewritten_for = FEATURE_DOTPROD},
    {TS_F32, TS_F32, TS_F32, "k16.f32.bf16.bf16 ", TS_BF16_PRODUCTS}};

typedef enum right_factor { CONSTANT, INPUT, BATCHED, FORMS } right_factor;

/* y[n, i, j] is the sum of x[n, i, r] w[j, r]. Unless w is batched too, that is also a convolution
 * of 1 x 1 with its channels last. */
typedef struct problem {
  precision precision;
  right_factor right;
  int64_t batch, rows, columns, terms;
} problem;

static const program *program_of(arena *a, const problem *p, const target *t, random_state *r) {
  ts_builder *b = ts_builder_create();
  precision types = p->precision;
  int64_t copies = p->right == BATCHED ? p->batch : 1;
  ts_tensor x = ts_input(b, "x", types.data, SHAPE(p->batch, p->rows, p->terms));
  ts_tensor w = p->right == CONSTANT
                    ? ts_constant(b, "w", types.weights, SHAPE(1, p->columns, p->terms),
                                  random_elements(a, types.weights, p->columns * p->terms, r))
                    : ts_input(b, "w", types.weights, SHAPE(copies, p->columns, p->terms));
  ts_expr n = ts_axis(b, p->batch), i = ts_axis(b, p->rows), j = ts_axis(b, p->columns),
          k = ts_axis(b, p->terms);
  ts_expr product =
      ts_mul(b, ts_cast(b, types.sum, TS_AT(b, x, n, i, k)),
             ts_cast(b, types.sum, TS_AT(b, w, copies > 1 ? n : ts_index(b, 0), j, k)));
  ts_tensor sums = TS_COMPUTE(b, TS_SUM(b, product, k), n, i, j);
  ts_output(b, "y", types.turns_result ? TS_COMPUTE(b, TS_AT(b, sums, n, i, j), n, j, i) : sums);
  return rewrite_program(a, finish_in(a, b)->program,
                         types.rewritten_for ? types.rewritten_for : t->features, types.allowed);
}

static const ts_space *space_of(arena *a, const problem *p, const target *t, random_state *r) {
  return space_create(a, program_of(a, p, t, r), &(setting){*t, 1});
}

static int64_t between(random_state *r, int64_t low, int64_t high) {
  return low + random_below(r, high - low + 1);
}

/* What the kernels with a wgmma must have had between them. */
static struct { int precisions[COUNT_OF(precisions)], forms[FORMS], depths[8], splits; } seen;

static int occurrences(const image *code, const char *text) {
  int count = 0;
  for (const char *at = (const char *)code->code; (at = strstr(at, text)); at++)
    count++;
  return count;
}

/* Factors that must be packed first go through memory only if they have many uses. */
static problem random_problem(uint64_t seed, random_state *r) {
  precision types = precisions[seed % COUNT_OF(precisions)];
  problem p = {types,
               seed % FORMS,
               between(r, 1, 2),
               between(r, 64, 140),
               between(r, 16, 40),
               8 * between(r, 3, 26)};
  if (!type_is_half(types.data))
    return (problem){
        types, CONSTANT, 1, between(r, 64, 70), between(r, 257, 264), 16 * between(r, 2, 9)};
  if (seed % 4 == 0)
    return (problem){types, p.right, 1, between(r, 64, 70), 17, 256 * between(r, 2, 4)};
  return p;
}

static void check_problem(arena *a, void *data) {
  uint64_t seed = *(uint64_t *)data;
  random_state r = {seed};
  problem p = random_problem(seed, &r);
  target t = target_named(a, "cuda-sm90a");
  const ts_space *space = space_of(a, &p, &t, &r);
  for (int n = 0; n < 2; n++) {
    const char *trace = space_trace(a, space, n ? random_point(a, space, &r) : space->start);
    image code = assert_agrees(a, space->program, trace, &t, &r,
                               arena_format(a, "seed %llu", (unsigned long long)seed));
    if (!occurrences(&code, "wgmma.mma_async"))
      continue;
    seen.precisions[seed % COUNT_OF(precisions)] += occurrences(&code, p.precision.spelling);
    seen.forms[p.right] += p.batch > 1 || p.right == INPUT;
    seen.depths[occurrences(&code, "mbarrier.init") % COUNT_OF(seen.depths)]++;
    seen.splits += strstr(trace, "rfactor") != NULL;
  }
}

TEST(warpgroups_agree_all_over_their_spaces) {
  if (for_each_seed(6 * SWEPT(14, 6), check_problem) < 14)
    return;
  for (int i = 0; i < COUNT_OF(precisions); i++)
    assert_true(seen.precisions[i]);
  assert_true(seen.forms[CONSTANT] && seen.forms[INPUT] && seen.forms[BATCHED]);
  assert_true(seen.depths[2] && seen.depths[3] && seen.depths[4]);
  assert_true(seen.splits);
}

/* Sets each decision whose name has the word, and that has the value among its choices. */
static void choose(const ts_space *space, uint32_t *point, const char *word, int64_t value) {
  for (int n = 0; n < space->decision_count; n++) {
    const decision *d = &space->decisions[n];
    for (int i = 0; i < d->count; i++)
      if (strstr(d->drawn_as, word) && d->values[i] == value)
        point[n] = (uint32_t)i;
  }
}

ARENA_TEST(two_warpgroups_share_the_widest_tile_in_a_deep_pipeline) {
  random_state r = {1};
  target t = target_named(a, "cuda-sm90a");
  const ts_space *space = space_of(a, &(problem){precisions[0], INPUT, 1, 130, 256, 328}, &t, &r);
  uint32_t *point = COPY_ARRAY(a, uint32_t, space->start, space->decision_count);
  choose(space, point, ".rows", 128);
  choose(space, point, ".columns", 256);
  choose(space, point, ".stages", 4);
  image code = assert_agrees(a, space->program, space_trace(a, space, point), &t, &r, "wide");
  assert_int_equal(code.phases[0].threads, 256);
  assert_true(occurrences(&code, "m64n256k16") && occurrences(&code, "mbarrier.init") == 4);
}

/* ---- Sabotage ---- */

ARENA_TEST(each_kind_of_wait_and_fence_of_a_generated_kernel_is_missed) {
  static const char *const needs[][2] = {{"mbarrier.init", "not initialised"},
                                         {"fence.proxy.async", "no fence.proxy.async"},
                                         {"bar.sync", "race in shared memory"},
                                         {"mbarrier.arrive", "waits for ever"},
                                         {"mbarrier.try_wait", "before it has waited"},
                                         {"wgmma.fence", "no wgmma.fence"},
                                         {"wgmma.commit_group", "wgmma"},
                                         {"wgmma.wait_group", "wgmma"}};
  random_state r = {1};
  target t = target_named(a, "cuda-sm90a");
  problem p = {precisions[0], CONSTANT, 1, 64, 16, 80};
  const ts_space *space = space_of(a, &p, &t, &r);
  image sound =
      assert_agrees(a, space->program, space_trace(a, space, space->start), &t, &r, "sound");
  for (int n = 0; n < COUNT_OF(needs); n++) {
    char *text = arena_copy(a, sound.code, sound.code_size, 1);
    for (char *at; (at = strstr(text, needs[n][0]));)
      memset(at, ' ', strcspn(at, ";") + 1);
    assert_sabotage_reported(space->program, sound, text, needs[n][1]);
  }
}

int main(int argc, char **argv) {
  if (argc > 1)
    cmocka_set_test_filter(argv[1]);
  setenv("TENSORSCHED_CPU", "cuda", true);
  const struct CMUnitTest tests[] = {
      differential_test(warpgroups_agree_all_over_their_spaces),
      differential_test(two_warpgroups_share_the_widest_tile_in_a_deep_pipeline),
      differential_test(each_kind_of_wait_and_fence_of_a_generated_kernel_is_missed),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
