/* Teaches the search x86's instruction for pairs of i16, with a rule that tiles a matmul for it. */
#include <stdio.h>
#include <stdlib.h>
#include <tensorsched/extend.h>

enum { M = 96, K = 256, N = 256 };
static int16_t weights[K * N];

static ts_program *finish(ts_builder *b, ts_expr x, ts_expr w, ts_expr r, uint32_t rank,
                          const ts_expr *axes) {
  ts_expr term = ts_mul(b, ts_cast(b, TS_I32, x), ts_cast(b, TS_I32, w));
  ts_output(b, "y", ts_compute(b, TS_SUM(b, term, r), rank, axes));
  ts_program *program = NULL;
  return ts_builder_finish(b, &program, NULL) ? NULL : program;
}

static ts_status add_pairs(ts_extensions *extensions, int lanes, ts_error *error) {
  const char *name = lanes == 16  ? "avx512.pmaddw.d.512"
                     : lanes == 8 ? "avx2.pmadd.wd"
                                  : "sse2.pmadd.wd";
  char code[1024];
  snprintf(code, sizeof code,
           "%%Sums = type <%1$d x i32>  %%Pairs = type <%2$d x i16>\n"
           "define %%Sums @implementation(<2 x i16> %%x, %%Pairs %%w, %%Sums %%sums) {\n"
           "  %%one = bitcast <2 x i16> %%x to <1 x i32>\n"
           "  %%all = shufflevector <1 x i32> %%one, <1 x i32> poison, %%Sums zeroinitializer\n"
           "  %%pairs = bitcast %%Sums %%all to %%Pairs\n"
           "  %%terms = call %%Sums @llvm.x86.%3$s(%%Pairs %%pairs, %%Pairs %%w)\n"
           "  %%new = add %%Sums %%sums, %%terms\n"
           "  ret %%Sums %%new }",
           lanes, 2 * lanes, name);
  ts_builder *b = ts_builder_create();
  ts_tensor x = ts_input(b, "x", TS_I16, 1, (int64_t[]){2});
  ts_tensor w = ts_input(b, "w", TS_I16, 2, (int64_t[]){lanes, 2});
  ts_expr j = ts_axis(b, lanes), r = ts_axis(b, 2);
  ts_program *formula = finish(b, TS_AT(b, x, r), TS_AT(b, w, j, r), r, TS_LIST(j));
  ts_intrinsic pairs = {TS_INTRINSIC_SIZE, "pairs", formula, code};
  ts_status status = ts_extensions_add_intrinsic(extensions, &pairs, error);
  ts_program_destroy(formula);
  return status;
}

static ts_status tile_for_pairs(void *user, ts_schedule *s, const ts_stage_info *at, ts_error *e) {
  (void)user, (void)e;
  if (at->fold != TS_ADD || at->rank != 2 || at->axis_count != 3 || at->load_count != 2 ||
      ts_schedule_role(s, at->loads[1]->tensor) != TS_CONSTANT ||
      ts_schedule_tensor(s, at->loads[1]->tensor)->type != TS_I16)
    return TS_OK;
  int64_t lanes = ts_schedule_target(s)->vector_bytes / 4;
  int64_t width = lanes * ts_sample_choice(s, "vectors", 3, (int64_t[]){1, 2, 4}, 2);
  int32_t i, row, j, panel, vector, lane, r, pair, t = at->stage;
  ts_schedule_split(s, t, 0, ts_sample_choice(s, "rows", 4, (int64_t[]){3, 4, 6, 8}, 4), &i, &row);
  ts_schedule_split(s, t, 1, width, &j, &panel);
  ts_schedule_split(s, t, panel, lanes, &vector, &lane);
  ts_schedule_split(s, t, 2, 2, &r, &pair);
  ts_schedule_reorder(s, t, 7, (int32_t[]){j, i, r, row, vector, lane, pair});
  ts_schedule_parallel(s, t, j);
  ts_schedule_unroll(s, t, row);
  ts_schedule_unroll(s, t, vector);
  ts_schedule_tensorize(s, t, lane, "pairs");
  ts_schedule_layout(s, at->loads[1]->tensor, 4, (int32_t[]){1, 0, 1, 0},
                     (int64_t[]){width, 2, 1, 1});
  return TS_OK;
}

int main(void) {
#ifndef __x86_64__
  return puts("this example needs an x86-64 CPU") == EOF;
#endif
  for (int i = 0; i < K * N; i++)
    weights[i] = (int16_t)(i % 2001 - 1000);
  ts_builder *b = ts_builder_create();
  ts_tensor x = ts_input(b, "x", TS_I16, 2, (int64_t[]){M, K});
  ts_tensor w = ts_constant(b, "w", TS_I16, 2, (int64_t[]){K, N}, weights);
  ts_expr i = ts_axis(b, M), j = ts_axis(b, N), r = ts_axis(b, K);
  ts_program *program = finish(b, TS_AT(b, x, i, r), TS_AT(b, w, r, j), r, TS_LIST(i, j));
  ts_schedule *host = ts_schedule_create(program, NULL);
  ts_error error = {0};
  ts_extensions *set = NULL;
  ts_rule rule = {TS_RULE_SIZE, "pairs", NULL, tile_for_pairs, NULL};
  int failed = ts_schedule_trace(host, NULL, &error) || ts_extensions_create(&set, &error) ||
               add_pairs(set, (int)ts_schedule_target(host)->vector_bytes / 4, &error) ||
               ts_extensions_add_rule(set, &rule, &error);
  for (int extended = 0; extended < 2 && !failed; extended++) {
    ts_tune_options options = {.struct_size = TS_TUNE_OPTIONS_SIZE, .threads = 1, .trials = 30};
    options.extensions = extended ? set : NULL;
    ts_module *module = NULL;
    failed = ts_tune(program, &options, &module, &error);
    if (!failed)
      printf("%.1f us %s the intrinsic\n", ts_module_kernel(module, 0)->seconds * 1e6,
             extended ? "with" : "without");
    ts_module_destroy(module);
  }
  ts_schedule_destroy(host);
  ts_extensions_destroy(set);
  ts_program_destroy(program);
  return failed ? fprintf(stderr, "%s\n", error.message), EXIT_FAILURE : EXIT_SUCCESS;
}
