/* Describes a matrix product by its formula, tunes it, calls it and verifies the result. */
#include <stdio.h>
#include <stdlib.h>
#include <tensorsched/tensorsched.h>

enum { M = 128, K = 256, N = 192 };
static float x[M][K], w[K][N], y[M][N];

static int count_wrong(void) {
  int wrong = 0;
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) {
      float sum = 0;
      for (int r = 0; r < K; r++)
        sum += x[i][r] * w[r][j];
      wrong += y[i][j] != sum; /* small integers add up exactly in any order */
    }
  return wrong;
}

int main(void) {
  for (int i = 0; i < M * K; i++)
    x[i / K][i % K] = (float)(i % 7 - 3);
  for (int i = 0; i < K * N; i++)
    w[i / N][i % N] = (float)(i % 11 - 5);

  ts_builder *b = ts_builder_create();
  ts_tensor left = ts_input(b, "x", TS_F32, 2, (int64_t[]){M, K});
  ts_tensor right = ts_constant(b, "w", TS_F32, 2, (int64_t[]){K, N}, w);
  ts_expr i = ts_axis(b, M), j = ts_axis(b, N), r = ts_axis(b, K);
  ts_expr product = ts_mul(b, TS_AT(b, left, i, r), TS_AT(b, right, r, j));
  ts_output(b, "y", TS_COMPUTE(b, TS_SUM(b, product, r), i, j));

  ts_error error = {0};
  ts_program *program = NULL;
  ts_module *module = NULL;
  ts_tune_options options = {.struct_size = TS_TUNE_OPTIONS_SIZE, .threads = 1, .seconds = 3};
  if (ts_builder_finish(b, &program, &error) || ts_tune(program, &options, &module, &error)) {
    fprintf(stderr, "%s\n", error.message);
    return EXIT_FAILURE;
  }

  void *workspace = malloc(ts_module_workspace_size(module, NULL));
  int wrong = ts_module_run(module, (const void *[]){x}, (void *[]){y}, workspace, NULL, &error) ||
              count_wrong();
  const ts_kernel_info *kernel = ts_module_kernel(module, 0);
  printf("%.1f us at the start, %.1f us tuned; the result is %s\n", kernel->start_seconds * 1e6,
         kernel->seconds * 1e6, wrong ? "wrong" : "right");
  free(workspace);
  ts_module_destroy(module);
  ts_program_destroy(program);
  return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
