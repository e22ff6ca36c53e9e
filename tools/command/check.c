/* `tensorsched check`: lists all that keeps a model from being imported. */
#include "command.h"
#include "describe.h"

typedef struct findings {
  arena *arena;
  json_t *list; /* null to print each as it comes */
  int count;
} findings;

static void note_problem(void *user, const ts_error *problem) {
  findings *found = user;
  found->count++;
  if (found->list)
    json_array_append_new(found->list, text_json(found->arena, problem->message));
  else
    puts(problem->message);
}

void command_check(arena *a, const arguments *given) {
  enum { DIM = 1, JSON };
  static const struct option options[] = {
      {"dim", required_argument, NULL, DIM}, {"json", no_argument, NULL, JSON}, {0}};
  ts_onnx_options dims = {TS_ONNX_OPTIONS_SIZE};
  bool json = false;
  for (int option; (option = next_option(given, ":", options)) != -1;)
    if (option == DIM)
      parse_dimension(a, &dims, optarg);
    else
      json = true;
  const char *path = only_operand(given, "model");

  findings found = {a, json ? json_array() : NULL};
  ts_status status = ts_onnx_check(path, &dims, note_problem, &found, NULL);
  if (json)
    print_json(a, json_pack("{sb so}", "supported", status == TS_OK, "problems", found.list));
  else if (status == TS_OK)
    printf("%s: all of the model is supported\n", path);
  if (status != TS_OK && !fflush(stdout))
    arena_fail(a, status, "%s cannot be imported (problems: %d)", path, found.count);
}
