/* Rewrites a whole program, pass by pass. */
#include "graph/passes.h"

typedef struct pass {
  const char *name;
  const program *(*run)(arena *a, const program *p);
} pass;

/* Views go before constants, so that transposed weights are read in place rather than copied. */
static const pass rewrites[] = {
    {"simplify indices", simplify_indices},    {"inline views", inline_views},
    {"pair integers", pair_integers},          {"fold constants", fold_constants},
    {"fold scales into weights", fold_scales},
};

typedef struct planning {
  const pass *pass;
  const program *program;
} planning;

/* Passes count a tensor's readers, so each starts from a program with nothing unused. */
static void run_pass(arena *a, void *data) {
  planning *state = data;
  state->program = drop_unused(a, state->pass->run(a, state->program));
  program_validate(a, state->program);
}

const program *rewrite_program(arena *a, const program *p) {
  planning state = {.program = drop_unused(a, p)};
  for (int i = 0; i < COUNT_OF(rewrites); i++) {
    ts_error error = {0};
    state.pass = &rewrites[i];
    if (arena_try(a, run_pass, &state, &error) != TS_OK) {
      error.status = error.status == TS_ERROR_INVALID ? TS_ERROR_INTERNAL : error.status;
      error_prefix(&error, "in the pass \"%s\"", rewrites[i].name);
      arena_raise(a, &error);
    }
  }
  return state.program;
}
