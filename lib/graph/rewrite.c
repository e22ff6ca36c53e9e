/* Rewrites a whole program, pass by pass. */
#include "graph/passes.h"
#include "target/target.h"

#include <tensorsched/tensorsched.h>

typedef struct pass {
  const char *name;
  const program *(*run)(arena *a, const program *p);
  uint64_t features; /* of which the target must have one, unless there are none */
  uint32_t allowed;  /* the lower precision that must have been asked for, or 0 */
  uint64_t unless;   /* features that the target must not have */
} pass;

/* Views go before constants, so that transposed weights are read in place rather than copied. */
static const pass rewrites[] = {
    {"simplify indices", simplify_indices},
    {"inline views", inline_views},
    {"multiply codes", multiply_codes},
    {"pack bytes", pack_bytes, FEATURES_QUAD_DOT},
    {"pack signed bytes", pack_signed_bytes, FEATURES_SIGNED_QUAD_DOT},
    {"pack small bytes", pack_small_bytes, FEATURE_SSE4_2},
    {"pack pairs", pack_pairs, .unless = FEATURE_SM80},
    {"widen factors", widen_factors, .unless = FEATURE_SM80},
    {"widen lone factors", widen_lone_factors, FEATURE_SM80},
    {"split groups", split_groups, FEATURE_SM80},
    {"align channels", align_channels, FEATURE_SM80},
    {"fold constants", fold_constants},
    {"fold scales into weights", fold_scales},
    {"pack bf16", pack_bf16, FEATURES_BF16_DOT, TS_BF16_PRODUCTS},
    {"fold packed weights", fold_constants, FEATURES_BF16_DOT, TS_BF16_PRODUCTS},
    {"round to TF32", round_to_tf32, FEATURE_SM80, TS_TF32_PRODUCTS},
};

typedef struct rewriting {
  const pass *pass;
  const program *program;
} rewriting;

/* Passes count a tensor's readers, so each starts from a program with nothing unused. */
static void run_pass(arena *a, void *data) {
  rewriting *state = data;
  state->program = drop_unused(a, state->pass->run(a, state->program));
  program_validate(a, state->program);
}

const program *rewrite_program(arena *a, const program *p, uint64_t features, uint32_t allowed) {
  rewriting state = {.program = drop_unused(a, p)};
  for (int i = 0; i < COUNT_OF(rewrites); i++) {
    if ((rewrites[i].features && !(rewrites[i].features & features)) ||
        rewrites[i].allowed & ~allowed || rewrites[i].unless & features)
      continue;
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
