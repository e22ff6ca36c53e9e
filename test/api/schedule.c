/* Schedules by hand, their queries, and the modules that traces are compiled and replayed into. */
#include "runtime/module.h"
#include "search/composed.h"
#include "support/building.h"

#include <stdlib.h>
#include <string.h>

#define HEADER "tensorsched-trace 1\n"

static void destroy_schedule(void *s) { ts_schedule_destroy(s); }

static ts_schedule *schedule_in(arena *a, const ts_program *p, const ts_tune_options *options) {
  ts_schedule *s = ts_schedule_create(p, options);
  arena_defer(a, destroy_schedule, s);
  return s;
}

static const char *trace_of(arena *a, ts_schedule *s) {
  const char *trace;
  ts_error error = {0};
  if (ts_schedule_trace(s, &trace, &error) != TS_OK)
    arena_raise(a, &error);
  return trace;
}

static const ts_module *compiled(arena *a, const ts_program *p, const char *trace,
                                 const ts_tune_options *options) {
  ts_module *module;
  ts_error error = {0};
  if (ts_compile(p, trace, options, &module, &error) != TS_OK)
    arena_raise(a, &error);
  module_defer(a, module);
  return module;
}

/* t0 "x" [18, 8], t1 "w0" [8, 24], t2 = t0 @ t1, t3 "w1" [24, 16], t4 "y" = t2 @ t3. */
static const ts_program *two_layers(arena *a) {
  return chain_program(a, (int64_t[]){8, 24, 16}, 2);
}

/* ---- By hand ---- */

ARENA_TEST(each_call_writes_its_instruction_and_the_module_is_right) {
  const ts_program *p = two_layers(a);
  ts_schedule *s = schedule_in(a, p, NULL);
  int32_t y = ts_schedule_find(s, "y"), w = ts_schedule_find(s, "w1"), outer, inner;
  const char *before = trace_of(a, s);
  ts_schedule_inline(s, ts_schedule_cache_read(s, 2, 0));
  int32_t local = ts_schedule_cache_write(s, 2), partial = ts_schedule_rfactor(s, local, 2, 4, 1);
  ts_schedule_fuse(s, partial, 0, 1);
  ts_schedule_split(s, y, 0, 4, &outer, &inner);
  ts_schedule_reorder(s, y, TS_LIST(2, inner, 1));
  ts_schedule_parallel(s, y, outer);
  ts_schedule_unroll(s, y, inner);
  ts_schedule_vectorize(s, y, 1);
  ts_schedule_compute_at(s, 2, y, outer);
  ts_schedule_layout(s, w, 3, (int32_t[]){1, 0, 1}, (int64_t[]){8, 1, 1});
  ts_schedule_space_rows(s, local, 3);
  ts_schedule_prefetch(s, y, w, y, 2);
  assert_string_equal(before, HEADER);
  assert_string_equal(trace_of(a, s),
                      HEADER "cache_read t2 t0  # t5\ninline t5\ncache_write t2  # t6\n"
                             "rfactor t6 l2 4 1  # t7\nfuse t7 l0 l1  # l4\n"
                             "split t4 l0 4  # l3 l4\nreorder t4 l2 l4 l1\nparallel t4 l3\n"
                             "unroll t4 l4\nvectorize t4 l1\ncompute_at t2 t4 l3\n"
                             "layout t3 d1/8 d0/1 d1/1\nspace_rows t6 3\nprefetch t4 t3 t4 l2\n");
  const ts_module *module = compiled(a, p, trace_of(a, s), NULL);
  assert_int_equal(ts_module_kernel_count(module), 1);
  assert_true(ts_module_kernel(module, 0)->checked && runs_right(a, p, module));
  assert_string_equal(ts_module_kernel(module, 0)->trace, trace_of(a, s));
}

ARENA_TEST(sums_that_share_a_loop_become_the_stage_that_is_returned) {
  ts_builder *b = ts_builder_create();
  ts_tensor x = ts_input(b, "x", TS_F32, SHAPE(5, 19));
  ts_expr i = ts_axis(b, 5), r = ts_axis(b, 19), term = TS_AT(b, x, i, r);
  ts_expr sum = TS_SUM(b, term, r), squares = TS_SUM(b, ts_mul(b, term, term), r);
  ts_output(b, "y", TS_COMPUTE(b, ts_sub(b, sum, squares), i));
  const ts_program *p = finish_in(a, b);
  ts_schedule *s = schedule_in(a, p, NULL);
  int32_t shared = ts_schedule_share_loop(s, 8, TS_LIST(1, 2));
  assert_string_equal(trace_of(a, s),
                      arena_format(a, HEADER "share_loop 8 t1 t2  # t%d\n", shared));
  assert_int_equal(ts_schedule_stage(s, shared)->fold, TS_TUPLE_FOLD);
  assert_int_equal(ts_schedule_share_loop(s, 8, 0, NULL), -1);
}

ARENA_TEST(queries_describe_tensors_stages_and_the_target) {
  ts_tune_options options = {TS_TUNE_OPTIONS_SIZE, 3, "x86-64-v3"};
  ts_schedule *s = schedule_in(a, two_layers(a), &options);
  static const ts_role roles[] = {TS_INPUT, TS_CONSTANT, TS_TEMPORARY, TS_CONSTANT, TS_OUTPUT, 0};
  for (int32_t t = 0; t < COUNT_OF(roles); t++)
    assert_int_equal(ts_schedule_role(s, t), roles[t]);
  assert_int_equal(ts_schedule_tensor(s, 3)->shape[1], 16);
  assert_true(!ts_schedule_tensor(s, 5) && !ts_schedule_stage(s, 1) && !ts_schedule_stage(s, -1));

  ts_schedule_split(s, 2, 0, 4, NULL, NULL);
  ts_schedule_fuse(s, 2, 4, 1);
  const ts_stage_info *st = ts_schedule_stage(s, 2);
  assert_true(st->fold == TS_ADD && st->rank == 2 && st->axis_count == 3 && st->loop_count == 3);
  assert_memory_equal(st->axis_extents, ((int64_t[]){18, 24, 8}), 3 * sizeof(int64_t));
  assert_memory_equal(st->loops, ((int32_t[]){3, 5, 2}), 3 * sizeof(int32_t));
  assert_memory_equal(st->loop_extents, ((int64_t[]){5, 96, 8}), 3 * sizeof(int64_t));
  assert_true(st->reader_count == 1 && st->readers[0] == 4 && st->load_count == 2);
  assert_string_equal(st->formula, "t0[v0, v2] * t1[v2, v1]");
  const ts_load_info *weights = st->loads[1];
  assert_int_equal(weights->tensor, 1);
  assert_memory_equal(weights->motions, ((ts_motion[]){TS_STILL, TS_ADJACENT, TS_SCATTERED}),
                      3 * sizeof(ts_motion));
  assert_true(weights->strides[0] == 0 && weights->strides[1] == 1 && weights->strides[2] == 24);

  const ts_target_info *where = ts_schedule_target(s);
  assert_true(where->threads == 3 && where->vector_bytes == 32 && where->vector_registers == 16);
  assert_int_equal(ts_sample_choice(s, "n", 2, (int64_t[]){4, 8}, 8), 8);
}

static void assert_latched(ts_schedule *s, ts_status status, const char *words) {
  int32_t outer, inner;
  ts_schedule_split(s, 2, 0, 2, &outer, &inner);
  assert_true(outer == -1 && inner == -1 && ts_schedule_cache_write(s, 4) == -1);
  assert_null(ts_schedule_stage(s, 2));
  ts_error error = {0};
  assert_int_equal(ts_schedule_trace(s, NULL, &error), status);
  assert_contains(error.message, words);
}

ARENA_TEST(the_first_error_is_latched) {
  const ts_program *p = two_layers(a);
  ts_schedule *s[6];
  for (int i = 0; i < COUNT_OF(s); i++)
    s[i] = schedule_in(a, p, NULL);
  ts_schedule_vectorize(s[0], 2, 0);
  assert_latched(s[0], TS_ERROR_INVALID, "ts_schedule_vectorize: the vector loop l0");
  ts_schedule_unroll(s[1], ts_schedule_find(s[1], "z"), 0);
  assert_latched(s[1], TS_ERROR_INVALID, "no tensor is named \"z\"");
  ts_schedule_reorder(s[2], 2, 2, NULL);
  assert_latched(s[2], TS_ERROR_INVALID, "is null");
  ts_schedule_reorder(s[3], 2, 65, (int32_t[65]){0});
  assert_latched(s[3], TS_ERROR_INVALID, "limit of 64");
  ts_schedule_tensorize(s[4], 2, 0, "absent");
  assert_latched(s[4], TS_ERROR_INVALID, "no intrinsic \"absent\"");
  ts_schedule_compute_at(s[5], 2, -1, -1);
  assert_latched(s[5], TS_ERROR_INVALID, "no tensor t-1");
  assert_latched(schedule_in(a, NULL, NULL), TS_ERROR_INVALID, "the program is null");
  assert_latched(NULL, TS_ERROR_MEMORY, "out of memory");
}

/* ---- Compiling ---- */

static void compile_text(arena *a, void *trace) { compiled(a, two_layers(a), trace, NULL); }

TEST(a_bad_trace_is_an_error_that_names_the_cause) {
  assert_fails(compile_text, HEADER "\nparallel t4 l2\n", TS_ERROR_INVALID, "\"y\": line 3");
  assert_fails(compile_text, "tensorsched-trace 9\n", TS_ERROR_FORMAT, "version 9");
  assert_fails(compile_text, HEADER "fuse t4 l0 l1\nunroll t4 l3\n", TS_ERROR_INVALID,
               "does not compile");
  assert_fails(compile_text, NULL, TS_ERROR_INVALID, "is null");
}

ARENA_TEST(an_empty_tensor_can_be_described_and_compiled) {
  const ts_program *p = negation_program(a, 0);
  ts_schedule *s = schedule_in(a, p, NULL);
  int64_t factor = 4;
  ts_sample_tiles(s, "tile", 1, 0, 1, &factor);
  ts_schedule_split(s, 1, 0, factor, NULL, NULL);
  assert_int_equal(ts_schedule_stage(s, 1)->loop_extents[0], 0);
  assert_true(runs_right(a, p, compiled(a, p, trace_of(a, s), NULL)));
}

/* The intrinsic returns the named one of %x and its negation %y. */
static void negate_by_intrinsic(arena *a, void *returned) {
  ts_extensions *set = extensions_in(a);
  ts_intrinsic negate = {TS_INTRINSIC_SIZE, "negate", negation_program(a, 4),
                         arena_format(a,
                                      "define <4 x float> @implementation(<4 x float> %%x) {\n"
                                      "  %%y = fneg <4 x float> %%x\n  ret <4 x float> %%%s\n}\n",
                                      (char *)returned)};
  assert_int_equal(ts_extensions_add_intrinsic(set, &negate, NULL), TS_OK);
  ts_tune_options options = {TS_TUNE_OPTIONS_SIZE, .extensions = set};
  const ts_program *p = negation_program(a, 22);
  ts_schedule *s = schedule_in(a, p, &options);
  int32_t inner;
  ts_schedule_split(s, 1, 0, 4, NULL, &inner);
  ts_schedule_tensorize(s, 1, inner, "negate");
  assert_true(runs_right(a, p, compiled(a, p, trace_of(a, s), &options)));
}

TEST(code_that_gives_wrong_results_is_an_error) {
  assert_succeeds(negate_by_intrinsic, "y");
  assert_fails(negate_by_intrinsic, "x", TS_ERROR_INVALID, "kernel \"y\" fails its check");
}

/* ---- Replaying ---- */

static const ts_module *replayed(arena *a, const ts_program *p, uint32_t count,
                                 const char *const *traces) {
  ts_module *module;
  ts_error error = {0};
  if (ts_replay(p, count, traces, &(ts_tune_options){TS_TUNE_OPTIONS_SIZE, 1}, &module, &error))
    arena_raise(a, &error);
  module_defer(a, module);
  return module;
}

ARENA_TEST(a_tuned_modules_traces_give_the_same_code_and_may_be_edited) {
  const ts_program *p = chain_program(a, (int64_t[]){8, 24, 24, 24, 16}, 4);
  const ts_module *tuned = rig_tune(rig_create(a, 12), p);
  const char *traces[4];
  for (uint32_t i = 0; i < COUNT_OF(traces); i++)
    traces[i] = ts_module_kernel(tuned, i)->trace;
  const ts_module *again = replayed(a, p, COUNT_OF(traces), traces);
  const module_parts *x = module_parts_of(tuned), *y = module_parts_of(again);
  assert_true(x->image_count == 3 && y->image_count == 3 && runs_right(a, p, again));
  for (int i = 0; i < x->image_count; i++) {
    assert_int_equal(x->images[i].code_size, y->images[i].code_size);
    assert_memory_equal(x->images[i].code, y->images[i].code, x->images[i].code_size);
  }

  traces[2] = "";
  const ts_module *edited = replayed(a, p, COUNT_OF(traces), traces);
  assert_true(module_parts_of(edited)->image_count == 4 && runs_right(a, p, edited));
}

/* The runner finds the fake driver of test/runtime. */
ARENA_TEST(a_measurer_in_the_options_does_not_keep_a_replay_from_being_checked_on_the_gpu) {
  const char *usual = getenv("LD_LIBRARY_PATH");
  const char *path =
      arena_format(a, "%s/../test/runtime:%s", getenv("TENSORSCHED_HELPERS"), usual ? usual : "");
  assert_int_equal(setenv("LD_LIBRARY_PATH", path, true), 0);
  const ts_program *p = negation_program(a, 40);
  rig *r = rig_create(a, TS_NO_TRIALS);
  r->options.target = "cuda-sm80";
  const char *trace = ts_module_kernel(rig_tune(r, p), 0)->trace;
  ts_module *module;
  assert_int_equal(ts_replay(p, 1, &trace, &r->options, &module, NULL), TS_OK);
  module_defer(a, module);
  assert_true(ts_module_kernel(module, 0)->checked);
}

static void replay_one(arena *a, void *trace) {
  replayed(a, two_layers(a), 1, (const char *[]){trace});
}

TEST(a_trace_of_a_kernel_that_the_planner_no_longer_makes_is_refused) {
  assert_fails(replay_one, HEADER "# fusion 0123456789abcdef\n", TS_ERROR_INVALID,
               "another release");
}

TEST(replaying_needs_a_trace_for_each_kernel) {
  assert_fails(replay_one, HEADER, TS_ERROR_INVALID, "has 2 kernels");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_call_writes_its_instruction_and_the_module_is_right),
      cmocka_unit_test(sums_that_share_a_loop_become_the_stage_that_is_returned),
      cmocka_unit_test(queries_describe_tensors_stages_and_the_target),
      cmocka_unit_test(the_first_error_is_latched),
      cmocka_unit_test(a_bad_trace_is_an_error_that_names_the_cause),
      cmocka_unit_test(an_empty_tensor_can_be_described_and_compiled),
      cmocka_unit_test(code_that_gives_wrong_results_is_an_error),
      cmocka_unit_test(a_tuned_modules_traces_give_the_same_code_and_may_be_edited),
      cmocka_unit_test(a_trace_of_a_kernel_that_the_planner_no_longer_makes_is_refused),
      cmocka_unit_test(replaying_needs_a_trace_for_each_kernel),
      cmocka_unit_test(
          a_measurer_in_the_options_does_not_keep_a_replay_from_being_checked_on_the_gpu),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
