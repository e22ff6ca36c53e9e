/* Schedules a matrix product by hand, compiles it and calls it. */
#include <stdio.h>
#include <stdlib.h>
#include <tensorsched/extend.h>

enum { M = 120, K = 256, N = 192, ROWS = 6 };
static float x[M][K], w[K][N], y[M][N];

/* Keeps a tile of 6 rows by 2 vectors in registers, and packs the weights in the order of use. */
static void tile(ts_schedule *s, int64_t columns) {
  int32_t product = ts_schedule_find(s, "y");
  int32_t i = 0, j = 1, r = 2, i_outer, i_inner, j_outer, j_inner;
  ts_schedule_split(s, product, i, ROWS, &i_outer, &i_inner);
  ts_schedule_split(s, product, j, columns, &j_outer, &j_inner);
  ts_schedule_reorder(s, product, TS_LIST(j_outer, i_outer, r, i_inner, j_inner));
  ts_schedule_parallel(s, product, j_outer);
  ts_schedule_unroll(s, product, i_inner);
  ts_schedule_vectorize(s, product, j_inner);
  ts_schedule_layout(s, ts_schedule_find(s, "w"), 3, (int32_t[]){1, 0, 1},
                     (int64_t[]){columns, 1, 1});
}

int main(void) {
  for (int i = 0; i < M * K; i++)
    x[i / K][i % K] = 2;
  for (int i = 0; i < K * N; i++)
    w[i / N][i % N] = (float)(i % N);

  ts_builder *b = ts_builder_create();
  ts_tensor left = ts_input(b, "x", TS_F32, 2, (int64_t[]){M, K});
  ts_tensor right = ts_constant(b, "w", TS_F32, 2, (int64_t[]){K, N}, w);
  ts_output(b, "y", ts_matmul(b, left, right));

  ts_error error = {0};
  ts_program *program = NULL;
  if (ts_builder_finish(b, &program, &error)) {
    fprintf(stderr, "%s\n", error.message);
    return EXIT_FAILURE;
  }

  ts_schedule *s = ts_schedule_create(program, NULL);
  const ts_target_info *target = ts_schedule_target(s);
  if (target)
    tile(s, 2 * (int64_t)(target->vector_bytes / sizeof(float)));
  const char *trace = NULL;
  ts_module *module = NULL;
  if (ts_schedule_trace(s, &trace, &error) || ts_compile(program, trace, NULL, &module, &error)) {
    fprintf(stderr, "%s\n", error.message);
    return EXIT_FAILURE;
  }

  void *workspace = malloc(ts_module_workspace_size(module, NULL));
  int wrong = ts_module_run(module, (const void *[]){x}, (void *[]){y}, workspace, NULL, &error);
  for (int i = 0; i < M * N; i++)
    wrong |= y[i / N][i % N] != (float)(2 * K * (i % N));
  printf("%sthe result is %s\n", trace, wrong ? "wrong" : "right");
  free(workspace);
  ts_module_destroy(module);
  ts_schedule_destroy(s);
  ts_program_destroy(program);
  return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
