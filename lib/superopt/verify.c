/* Compares two programs over the fields, and then in floating point. */
#include "superopt/verify.h"

#include "superopt/evaluate.h"

enum { ROUNDS = FIELD_PAIRS, MOST_DRAWS = 2 * ROUNDS };
/* Of both programs together: nodes of formulas that one round visits, and elements that it keeps.
 */
static const double MOST_NODES = 1e9, MOST_ELEMENTS = 5e7;

static void require_small(arena *a, const pairing *both) {
  double nodes = 0, elements = 0;
  for (int side = 0; side < 2; side++) {
    const program *p = both->sides[side];
    for (const tensor *t = p->tensors; t < p->tensors + p->tensor_count; t++)
      elements += t->role == ROLE_CONSTANT ? 0 : (double)shape_elements(&t->shape);
    for (const stage *s = p->stages; s < p->stages + p->stage_count; s++)
      for (int i = 0; i < s->width; i++)
        nodes += stage_work(s) * s->values[i]->size;
  }
  if (nodes > MOST_NODES || elements > MOST_ELEMENTS)
    arena_fail(a, TS_ERROR_LIMIT,
               "the programs have %.3g steps and %.3g elements, and at most %.3g and %.3g can be "
               "verified; compare them at smaller sizes",
               nodes, elements, MOST_NODES, MOST_ELEMENTS);
}

typedef struct round_state {
  const pairing *both;
  random_state random;
  int passed;
  bool is_void, agrees;
} round_state;

static void run_round(arena *a, void *data) {
  round_state *r = data;
  const pairing *both = r->both;
  field *f = field_create(a, r->passed, &r->random);
  element **elements[] = {NEW_ARRAY(a, element *, both->sides[0]->tensor_count),
                          NEW_ARRAY(a, element *, both->sides[1]->tensor_count)};
  for (int i = 0; i < both->inputs.count; i++) {
    int64_t count = shape_elements(&port_tensor(both, &both->inputs, i)->shape);
    element *input = NEW_ARRAY(a, element, count);
    for (int64_t n = 0; n < count; n++)
      input[n] = element_random(f, &r->random);
    elements[0][both->inputs.tensors[0][i]] = elements[1][both->inputs.tensors[1][i]] = input;
  }
  for (int side = 0; side < 2; side++)
    field_evaluate(a, f, both->sides[side], elements[side]);
  r->is_void = f->divided_by_zero;
  r->agrees = true;
  for (int i = 0; i < both->outputs.count; i++) {
    const tensor *t = port_tensor(both, &both->outputs, i);
    for (int64_t n = shape_elements(&t->shape); n--;)
      r->agrees &= elements_agree(f, t->type, elements[0][both->outputs.tensors[0][i]][n],
                                  elements[1][both->outputs.tensors[1][i]][n]);
  }
}

/* Null if the fields prove them equal. */
static const char *obstacle_to_proof(arena *a, const pairing *both, uint64_t seed) {
  round_state r = {both, {mix64(seed)}};
  arena *scratch = arena_child(a);
  for (int draws = 0; r.passed < ROUNDS; r.passed += !r.is_void) {
    if (draws++ == MOST_DRAWS)
      return "a divisor is 0 for all inputs";
    ts_error error = {0};
    ts_status status = arena_try(scratch, run_round, &r, &error);
    arena_release(scratch);
    if (status == TS_ERROR_UNSUPPORTED)
      return arena_format(a, "%s", error.message);
    if (status != TS_OK)
      arena_raise(a, &error);
    if (!r.is_void && !r.agrees)
      return "sums, products, quotients and exp alone do not make them equal; their constants may "
             "be rounded differently, or it takes a law of another function";
  }
  return NULL;
}

finding verify_programs(arena *a, const pairing *both, uint64_t seed) {
  require_small(a, both);
  const char *obstacle = obstacle_to_proof(a, both, seed);
  if (!obstacle)
    return (finding){TS_EQUAL, "", find_instability(a, both, seed)};
  witness found = find_difference(a, both, seed);
  return found.output >= 0 ? (finding){TS_DIFFERENT, "", found}
                           : (finding){TS_UNDECIDED, obstacle, found};
}
