/* A custom strategy: a climber that tries random neighbours of the fastest point so far. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tensorsched/tensorsched.h>

typedef struct climber {
  const ts_space *space;
  size_t width;
  uint64_t random;
  double best_seconds;
  uint32_t *neighbours; /* room for two points on each decision */
  uint32_t best[];
} climber;

static ts_status begin(void *user, const ts_space *space, uint64_t seed, void **search,
                       ts_error *error) {
  (void)user;
  size_t width = ts_space_decision_count(space);
  climber *c = malloc(sizeof *c + (1 + 2 * width) * width * sizeof *c->best);
  if (!c) {
    snprintf(error->message, sizeof error->message, "out of memory");
    return TS_ERROR_MEMORY;
  }
  *c = (climber){space, width, seed, INFINITY, c->best + width};
  memcpy(c->best, ts_space_start(space), width * sizeof *c->best);
  *search = c;
  return TS_OK;
}

/* It need not remember what it has tried: a repeat costs no trial, and tuning ends a search that
 * has nothing but repeats left. */
static ts_status propose(void *search, uint32_t *points, uint32_t capacity, uint32_t *count,
                         ts_error *error) {
  (void)error;
  climber *c = search;
  uint32_t choices = ts_space_neighbours(c->space, c->best, c->neighbours, 2 * (uint32_t)c->width);
  *count = capacity < choices ? capacity : choices;
  for (size_t i = 0; i < *count; i++) {
    c->random = c->random * 6364136223846793005U + 1;
    const uint32_t *chosen = c->neighbours + (c->random >> 32) % choices * c->width;
    memcpy(points + i * c->width, chosen, c->width * sizeof *points);
  }
  return TS_OK;
}

static ts_status observe(void *search, const uint32_t *point, const ts_measurement *measurement,
                         ts_error *error) {
  (void)error;
  climber *c = search;
  for (uint32_t i = 0; measurement->outcome == TS_MEASURED && i < measurement->sample_count; i++)
    if (measurement->samples[i] < c->best_seconds) {
      c->best_seconds = measurement->samples[i];
      memcpy(c->best, point, c->width * sizeof *point);
    }
  return TS_OK;
}

enum { N = 96 };
static float x[N][N], y[N][N];

/* Squares the matrix whose element i, j is i + j, and compares with the closed form. */
static int runs_right(const ts_module *module) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++)
      x[i][j] = (float)(i + j);
  void *workspace = malloc(ts_module_workspace_size(module, NULL));
  int right = !ts_module_run(module, (const void *[]){x}, (void *[]){y}, workspace, NULL, NULL);
  free(workspace);
  int sum = N * (N - 1) / 2, squares = sum * (2 * N - 1) / 3;
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++)
      right &= y[i][j] == (float)(N * i * j + (i + j) * sum + squares);
  return right;
}

int main(void) {
  ts_builder *b = ts_builder_create();
  ts_tensor matrix = ts_input(b, "x", TS_F32, 2, (int64_t[]){N, N});
  ts_output(b, "y", ts_matmul(b, matrix, matrix));

  ts_strategy strategy = {.struct_size = TS_STRATEGY_SIZE,
                          .begin = begin,
                          .propose = propose,
                          .observe = observe,
                          .end = free};
  ts_tune_options options = {
      .struct_size = TS_TUNE_OPTIONS_SIZE, .threads = 1, .trials = 20, .strategy = &strategy};
  ts_error error = {0};
  ts_program *program = NULL;
  ts_module *module = NULL;
  if (ts_builder_finish(b, &program, &error) || ts_tune(program, &options, &module, &error)) {
    fprintf(stderr, "%s\n", error.message);
    return EXIT_FAILURE;
  }

  int right = runs_right(module);
  const ts_kernel_info *kernel = ts_module_kernel(module, 0);
  printf("%.1f us at the start, %.1f us after %d trials; the result is %s\n",
         kernel->start_seconds * 1e6, kernel->seconds * 1e6, (int)kernel->trials,
         right ? "right" : "wrong");
  ts_module_destroy(module);
  ts_program_destroy(program);
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
