/* Changes a point a little: Ansor's mutations, on decisions, and those from outside. */
#include "base/random.h"
#include "search/callbacks.h"
#include "search/extensions.h"
#include "search/space.h"

/* Each changes decision `d`. */
typedef void mutation(const ts_space *space, uint32_t *point, int d, random_state *random);

/* Moves up or down, or else the other way from the end of the choices. Tells which way it went. */
static bool step(const ts_space *space, uint32_t *point, int d, bool up) {
  up = point[d] == 0 || (up && (int)point[d] + 1 < space->decisions[d].count);
  point[d] = up ? point[d] + 1 : point[d] - 1;
  return up;
}

static bool can_step(const ts_space *space, const uint32_t *point, int d, bool up) {
  return up ? (int)point[d] + 1 < space->decisions[d].count : point[d] > 0;
}

static void step_nearby(const ts_space *space, uint32_t *point, int d, random_state *random) {
  bool up = step(space, point, d, random_below(random, 2));
  while (can_step(space, point, d, up) && !random_below(random, 3))
    step(space, point, d, up);
}

/* Adjacent decisions tend to share a resource, as the two sides of a tile share the registers. */
static void trade(const ts_space *space, uint32_t *point, int d, random_state *random) {
  bool up = step(space, point, d, random_below(random, 2));
  int other = d + 1 < space->decision_count && (!d || random_below(random, 2)) ? d + 1 : d - 1;
  if (other >= 0 && space->decisions[other].stage == space->decisions[d].stage &&
      can_step(space, point, other, !up))
    step(space, point, other, !up);
}

static void jump(const ts_space *space, uint32_t *point, int d, random_state *random) {
  int count = space->decisions[d].count;
  point[d] = (uint32_t)((point[d] + 1 + random_below(random, count - 1)) % count);
}

/* Each is listed as often as it is to be used. */
static mutation *const mutations[] = {step_nearby, step_nearby, step_nearby, trade, jump};

/* Null stands for the built-in ones. */
static const ts_mutator *choose_mutator(const ts_extensions *set, random_state *random) {
  const ts_mutator *chosen = NULL;
  double total = 1;
  for (int i = 0; set && i < set->mutator_count; i++) {
    total += set->mutators[i].weight;
    if (random_unit(random) * total < set->mutators[i].weight)
      chosen = &set->mutators[i];
  }
  return chosen;
}

static ts_status mutate_outside(const ts_mutator *mutator, const ts_space *space, uint32_t *point,
                                uint64_t seed, ts_error *error) {
  ts_error cause = {TS_ERROR_SIZE};
  ts_status status = mutator->mutate(mutator->user, space, point, seed, &cause);
  if (status != TS_OK)
    return callback_failure(error, status, "a mutator", &cause);
  const decision *wrong = decision_out_of_range(space, point);
  if (wrong)
    return error_set(error, TS_ERROR_CALLBACK, "a mutator went past the %d choices of \"%s\"",
                     wrong->count, wrong->name);
  return TS_OK;
}

ts_status ts_space_mutate(const ts_space *space, uint32_t *point, uint64_t seed, ts_error *error) {
  if (!space->decision_count)
    return TS_OK;
  const decision *wrong = decision_out_of_range(space, point);
  if (wrong)
    return error_set(error, TS_ERROR_INVALID,
                     "the point to mutate is past the %d choices of \"%s\"", wrong->count,
                     wrong->name);
  random_state random = {seed};
  const ts_mutator *outside = choose_mutator(space->setting.extensions, &random);
  if (outside)
    return mutate_outside(outside, space, point, random_bits(&random), error);
  int d = (int)random_below(&random, space->decision_count);
  mutations[random_below(&random, COUNT_OF(mutations))](space, point, d, &random);
  return TS_OK;
}
