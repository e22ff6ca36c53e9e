/* A custom measurer: times each candidate in this process, by the CPU time that it uses.
 *
 * One for a device would send it ts_module_bytes and the inputs, and fetch the outputs. Unlike the
 * built-in runner, this one gives no protection from a candidate that crashes or hangs. */
#include <stdio.h>
#include <stdlib.h>
#include <tensorsched/tensorsched.h>
#include <time.h>

enum { SAMPLES = 5 };
static const clock_t TICKS_PER_SAMPLE = CLOCKS_PER_SEC / 1000;

static ts_status take_sample(const ts_trial *trial, void *workspace, double *seconds,
                             ts_error *error) {
  ts_status status;
  clock_t began = clock(), ticks;
  int runs = 0;
  do {
    status = ts_module_run(trial->module, trial->inputs, trial->outputs, workspace, NULL, error);
    runs++;
    ticks = clock() - began;
  } while (status == TS_OK && ticks < TICKS_PER_SAMPLE);
  *seconds = (double)ticks / CLOCKS_PER_SEC / runs;
  return status;
}

/* The runs leave their outputs in the trial, where the library checks them. */
static ts_status submit(void *user, const ts_trial *trial, ts_error *error) {
  int *submissions = user;
  ++*submissions;
  void *workspace = malloc(ts_module_workspace_size(trial->module, NULL));
  if (!workspace) {
    ts_trial_finish(trial, &(ts_measurement){.struct_size = TS_MEASUREMENT_SIZE,
                                             .outcome = TS_OUT_OF_RESOURCES,
                                             .message = "no memory for the workspace"});
    return TS_OK;
  }
  double samples[SAMPLES];
  ts_status status = TS_OK;
  for (int i = 0; i < SAMPLES && status == TS_OK; i++)
    status = take_sample(trial, workspace, &samples[i], error);
  free(workspace);
  if (status == TS_OK)
    ts_trial_finish(trial, &(ts_measurement){.struct_size = TS_MEASUREMENT_SIZE,
                                             .outcome = TS_MEASURED,
                                             .samples = samples,
                                             .sample_count = SAMPLES});
  return status;
}

enum { ROWS = 200, COLUMNS = 300 };
static float x[ROWS][COLUMNS], sums[ROWS];

/* Row i holds i, i + 1, and so on. */
static int runs_right(const ts_module *module) {
  for (int i = 0; i < ROWS; i++)
    for (int j = 0; j < COLUMNS; j++)
      x[i][j] = (float)(i + j);
  void *workspace = malloc(ts_module_workspace_size(module, NULL));
  int right = !ts_module_run(module, (const void *[]){x}, (void *[]){sums}, workspace, NULL, NULL);
  free(workspace);
  int first = COLUMNS * (COLUMNS - 1) / 2;
  for (int i = 0; i < ROWS; i++)
    right &= sums[i] == (float)(first + i * COLUMNS);
  return right;
}

int main(void) {
  ts_builder *b = ts_builder_create();
  ts_tensor matrix = ts_input(b, "x", TS_F32, 2, (int64_t[]){ROWS, COLUMNS});
  ts_expr i = ts_axis(b, ROWS), j = ts_axis(b, COLUMNS);
  ts_output(b, "sums", TS_COMPUTE(b, TS_SUM(b, TS_AT(b, matrix, i, j), j), i));

  int submissions = 0;
  ts_measurer measurer = {.struct_size = TS_MEASURER_SIZE, .user = &submissions, .submit = submit};
  ts_tune_options options = {
      .struct_size = TS_TUNE_OPTIONS_SIZE, .threads = 1, .trials = 20, .measurer = &measurer};
  ts_error error = {0};
  ts_program *program = NULL;
  ts_module *module = NULL;
  if (ts_builder_finish(b, &program, &error) || ts_tune(program, &options, &module, &error)) {
    fprintf(stderr, "%s\n", error.message);
    return EXIT_FAILURE;
  }

  int right = runs_right(module);
  const ts_kernel_info *kernel = ts_module_kernel(module, 0);
  printf("%.1f us at the start, %.1f us after %d measurements; the result is %s\n",
         kernel->start_seconds * 1e6, kernel->seconds * 1e6, submissions,
         right ? "right" : "wrong");
  ts_module_destroy(module);
  ts_program_destroy(program);
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
