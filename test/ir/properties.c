/* Properties of the IR over random programs, and of the programs themselves. */
#include "ir/interpret.h"
#include "support/random_program.h"
#include "support/testing.h"

#include <string.h>

enum { SEEDS = SWEPT(400, 80) };

/* Gives what is wrong, or null. */
typedef const char *(*property)(arena *a, const program *p, random_state *r);

typedef struct trial {
  property check;
  int seed;
} trial;

static void run_trial(arena *a, void *data) {
  const trial *t = data;
  random_state r = {(uint64_t)t->seed};
  const program *p = random_program(a, &r);
  const char *fault = t->check(a, p, &r);
  if (!fault)
    return;
  writer w = {.arena = a};
  program_print(&w, p);
  fail_msg("seed %d: %s\n%s", t->seed, fault, w.data);
}

static void for_all_seeds(property check) {
  for (int seed = 0; seed < SEEDS; seed++)
    assert_succeeds(run_trial, &(trial){check, seed});
}

static const char *samples_match(arena *a, const program *p, random_state *r) {
  void **buffers = random_buffers(a, p, r), **expected = expected_buffers(a, p, buffers);
  sampler *s = sampler_create(a, p, buffers);
  for (int i = 0; i < p->output_count; i++) {
    int id = p->outputs[i];
    const tensor *t = &p->tensors[id];
    for (int64_t n = shape_elements(&t->shape) - 1; n >= 0; n--)
      sampler_evaluate(s, id, n, (char *)buffers[id] + n * (int64_t)ts_type_size(t->type));
    if (memcmp(buffers[id], expected[id], (size_t)tensor_bytes(t)) != 0)
      return "the sampler disagrees";
  }
  return NULL;
}

TEST(the_sampler_gives_the_interpreters_bits) { for_all_seeds(samples_match); }

static const char *survives_a_round_trip(arena *a, const program *p, random_state *r) {
  writer w = {.arena = a};
  program_write(&w, p, true);
  const program *q = program_read(&(reader){a, "program", (const uint8_t *)w.data, w.size});
  memset(w.data, 0, w.size);
  if (!program_same_structure(p, q) || program_hash(p) != program_hash(q))
    return "its structure changed";
  random_state same = *r;
  return output_difference(a, p, expected_buffers(a, q, random_buffers(a, q, r)),
                           expected_buffers(a, p, random_buffers(a, p, &same)));
}

TEST(a_program_that_is_read_back_means_the_same) { for_all_seeds(survives_a_round_trip); }

static stage reversed(arena *a, stage s) {
  const expr *axes[MAX_AXES] = {0};
  for (int d = s.space.rank; d < stage_axis_count(&s); d++)
    axes[d] = expr_binary(a, OP_SUB, expr_index(a, stage_axis_extent(&s, d) - 1), expr_axis(a, d));
  for (int i = 0; i < s.width; i++)
    s.values[i] = expr_substitute(a, s.values[i], MAX_AXES, axes);
  return s;
}

/* Leaves the products in a sum unrounded, as fused multiply-adds do. */
static const expr *fused(arena *a, const expr *e, __attribute__((unused)) void *data) {
  if (e->op != OP_ADD || !type_is_float(e->type) || e->args[0]->op != OP_MUL)
    return e;
  const expr *const *factors = e->args[0]->args;
  const expr *product =
      expr_binary(a, OP_MUL, expr_cast(a, TS_F64, factors[0]), expr_cast(a, TS_F64, factors[1]));
  return expr_cast(a, e->type, expr_binary(a, OP_ADD, product, expr_cast(a, TS_F64, e->args[1])));
}

static const char *tolerates_other_roundings(arena *a, const program *p, random_state *r) {
  program q = *p;
  stage *stages = NEW_ARRAY(a, stage, p->stage_count);
  for (int i = 0; i < p->stage_count; i++) {
    stages[i] = reversed(a, p->stages[i]);
    stages[i].values[0] = expr_rewrite(a, stages[i].values[0], fused, NULL);
  }
  q.stages = stages;
  void **buffers = random_buffers(a, p, r);
  return output_difference(a, p, expected_buffers(a, &q, buffers), expected_buffers(a, p, buffers));
}

TEST(random_programs_are_well_conditioned) { for_all_seeds(tolerates_other_roundings); }

static void note_operation(const expr *e, void *seen) { ((bool *)seen)[e->op] = true; }

ARENA_TEST(random_programs_cover_every_operation_type_and_fold) {
  bool ops[PROGRAM_OP_COUNT] = {0}, types[TS_BOOL + 1] = {0}, folds[OP_COUNT + 1] = {0};
  bool tuple = false, empty = false, rank_zero = false;
  random_state r = {1};
  for (int n = 0; n < 2 * SEEDS; n++) {
    const program *p = random_program(a, &r);
    for (const stage *s = p->stages; s < p->stages + p->stage_count; s++) {
      expr_visit(s->values[0], note_operation, ops);
      types[s->values[0]->type] = folds[stage_fold_operation(s)] = true;
      tuple |= s->width > 1;
      empty |= !shape_elements(&s->space);
      rank_zero |= !s->space.rank;
    }
  }
  /* The builder has no call for the later operations, which only rewrites make. */
  for (int op = 0; op < PROGRAM_OP_COUNT; op++)
    if ((!ops[op] && op <= OP_REINTERPRET) || (op_can_fold(op) && !folds[op]))
      fail_msg("no program has \"%s\", or folds by it", operations[op].name);
  for (ts_type type = TS_F32; type <= TS_BOOL; type++)
    assert_true(types[type]);
  assert_true(tuple && empty && rank_zero);
}

ARENA_TEST(a_difference_is_reported_at_its_first_element) {
  tensor t = {"y", ROLE_OUTPUT, TS_F32, {1, {3}}};
  const float expected[] = {1, 2, 3};
  assert_null(buffer_difference(a, &t, (float[]){1, 2.00001F, 3}, expected));
  assert_string_equal(buffer_difference(a, &t, (float[]){1, 2.01F, 4}, expected),
                      "element 1 of y[3] is 2.01, but should be 2.0");
  assert_non_null(buffer_difference(a, &t, (float[]){1, 2, __builtin_nanf("")}, expected));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_sampler_gives_the_interpreters_bits),
      cmocka_unit_test(a_program_that_is_read_back_means_the_same),
      cmocka_unit_test(random_programs_are_well_conditioned),
      cmocka_unit_test(random_programs_cover_every_operation_type_and_fold),
      cmocka_unit_test(a_difference_is_reported_at_its_first_element),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
