/* Runs a module of one input and one output on zeros, and prints the first number of the result. */
#include <stdio.h>
#include <stdlib.h>
#include <tensorsched/runtime.h>

static ts_status run_on_zeros(const ts_module *module, ts_error *error) {
  const ts_tensor_info *input = ts_module_input(module, 0), *output = ts_module_output(module, 0);
  float *x = calloc(1, input->bytes), *y = calloc(1, output->bytes + sizeof *y);
  void *workspace = malloc(ts_module_workspace_size(module, NULL));
  ts_status status =
      ts_module_run(module, (const void *[]){x}, (void *[]){y}, workspace, NULL, error);
  if (status == TS_OK && y)
    printf("%s starts with %g\n", output->name, *y);
  free(workspace);
  free(y);
  free(x);
  return status;
}

int main(int argc, char **argv) {
  ts_error error = {.message = "give a module of one input and one f32 output"};
  ts_module *module = NULL;
  int done = argc == 2 && !ts_module_load(argv[1], &module, &error) &&
             ts_module_input_count(module) == 1 && ts_module_output_count(module) == 1 &&
             ts_module_output(module, 0)->type == TS_F32 && !run_on_zeros(module, &error);
  if (!done)
    fprintf(stderr, "%s\n", error.message);
  ts_module_destroy(module);
  return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
