/* The verifier accepts true rewrites of random programs, and no mutant that differs in fact. */
#include "superopt/verify.h"
#include "support/building.h"
#include "support/random_program.h"
#include "support/testing.h"

#include <math.h>

static ts_verdict verdict_on(arena *a, const program *x, const program *y, uint64_t seed) {
  pairing both = pair_programs(a, x, y);
  return verify_programs(a, &both, seed).verdict;
}

/* ---- Formulas on square matrices, so that any axis may stand for any other ---- */

typedef struct formula {
  ts_builder *builder;
  int64_t size;
  ts_tensor inputs[4];
} formula;

static ts_tensor each(const formula *f, ts_op op, ts_tensor x, ts_tensor y) {
  ts_builder *b = f->builder;
  ts_expr i = ts_axis(b, f->size), j = ts_axis(b, f->size), own = TS_AT(b, x, i, j);
  if (!y)
    return TS_COMPUTE(b, ts_unary(b, op, own), i, j);
  bool by_row = builder_tensor(b, y)->shape.rank == 1;
  return TS_COMPUTE(b, ts_binary(b, op, own, by_row ? TS_AT(b, y, i) : TS_AT(b, y, i, j)), i, j);
}

static ts_tensor rows(const formula *f, ts_op op, ts_tensor x, bool takes_root) {
  ts_builder *b = f->builder;
  ts_expr i = ts_axis(b, f->size), j = ts_axis(b, f->size);
  ts_expr folded = ts_reduce(b, op, TS_AT(b, x, i, j), TS_LIST(j));
  return TS_COMPUTE(b, takes_root ? ts_unary(b, TS_SQRT, folded) : folded, i);
}

#define TIMES(x, y) ts_matmul(f->builder, x, y)

/* Each has a plain form, and a rewritten one. */
static ts_tensor attention(const formula *f, bool rewritten) {
  ts_tensor scores = TIMES(f->inputs[0], f->inputs[1]), values = f->inputs[2];
  ts_tensor powers = each(
      f, TS_EXP, rewritten ? scores : each(f, TS_SUB, scores, rows(f, TS_MAX, scores, false)), 0);
  ts_tensor totals = rows(f, TS_ADD, powers, false);
  return rewritten ? each(f, TS_DIV, TIMES(powers, values), totals)
                   : TIMES(each(f, TS_DIV, powers, totals), values);
}

static ts_tensor normed_product(const formula *f, bool rewritten) {
  ts_tensor x = f->inputs[0], w = f->inputs[1],
            norms = rows(f, TS_ADD, each(f, TS_MUL, x, x), true);
  return rewritten ? each(f, TS_DIV, TIMES(x, w), norms) : TIMES(each(f, TS_DIV, x, norms), w);
}

static ts_tensor adapter(const formula *f, bool rewritten) {
  const ts_tensor *t = f->inputs;
  return rewritten ? TIMES(t[0], each(f, TS_ADD, TIMES(t[2], t[3]), t[1]))
                   : each(f, TS_ADD, TIMES(t[0], t[1]), TIMES(TIMES(t[0], t[2]), t[3]));
}

static ts_tensor gate(const formula *f, bool rewritten) {
  ts_tensor x = TIMES(f->inputs[0], f->inputs[1]), y = TIMES(f->inputs[0], f->inputs[2]),
            z = f->inputs[3];
  ts_tensor opening = each(f, TS_TANH, x, 0);
  return rewritten ? each(f, TS_SUB, each(f, TS_MUL, y, opening), each(f, TS_MUL, opening, z))
                   : each(f, TS_MUL, opening, each(f, TS_SUB, y, z));
}

static ts_tensor (*const formulas[])(const formula *, bool) = {attention, normed_product, adapter,
                                                               gate};

static const program *build(arena *a, uint64_t seed, bool rewritten) {
  formula f = {ts_builder_create(), 3 + (int64_t)(seed / COUNT_OF(formulas) % 4)};
  for (int i = 0; i < COUNT_OF(f.inputs); i++)
    f.inputs[i] = ts_input(f.builder, arena_format(a, "x%d", i), TS_F64, SHAPE(f.size, f.size));
  ts_output(f.builder, "y", formulas[seed % COUNT_OF(formulas)](&f, rewritten));
  return finish_in(a, f.builder)->program;
}

/* ---- Mutants ---- */

typedef struct mutation {
  random_state *random;
  int countdown, axes;
} mutation;

/* Swaps operands, takes a wrong axis, or drops an operand. */
static const expr *mutate_node(arena *a, const expr *e, void *data) {
  mutation *m = data;
  if (m->countdown--)
    return e;
  if (e->op == OP_VARIABLE)
    return expr_axis(a, (int)random_below(m->random, m->axes));
  if (e->count == 2 && (e->op == OP_LOAD || random_below(m->random, 2)))
    return expr_make(a, e->op, e->type, 1, e->id, 2, (const expr *[]){e->args[1], e->args[0]});
  return e->count && e->op != OP_LOAD ? e->args[random_below(m->random, e->count)] : e;
}

static const program *mutant_of(arena *a, const program *p, random_state *r) {
  program *changed = COPY_ARRAY(a, program, p, 1);
  stage *stages = COPY_ARRAY(a, stage, p->stages, p->stage_count),
        *s = &stages[random_below(r, p->stage_count)];
  if (s->combiner && !random_below(r, 4))
    s->reduction.extents[0]--;
  else
    s->values[0] =
        expr_rewrite(a, s->values[0], mutate_node,
                     &(mutation){r, (int)random_below(r, s->values[0]->size), stage_axis_count(s)});
  changed->stages = stages;
  program_validate(a, changed);
  return changed;
}

static bool differ_in_fact(arena *a, const program *x, const program *y, random_state *r) {
  void **buffers = random_buffers(a, x, r);
  return output_difference(a, x, expected_buffers(a, y, buffers), expected_buffers(a, x, buffers));
}

ARENA_TEST(true_rewrites_are_equal_and_no_mutant_of_them_is) {
  arena *scratch = arena_child(a);
  int mutants = 0, harmless = 0;
  for (uint64_t seed = 0; mutants < 1000; seed++, arena_release(scratch)) {
    random_state r = {seed};
    const program *plain = build(scratch, seed, false), *rewritten = build(scratch, seed, true);
    if (seed < 64)
      assert_int_equal(verdict_on(scratch, plain, rewritten, seed), TS_EQUAL);
    const program *mutant = mutant_of(scratch, rewritten, &r);
    ts_verdict verdict = verdict_on(scratch, plain, mutant, seed);
    if (!differ_in_fact(scratch, rewritten, mutant, &r))
      harmless += verdict == TS_EQUAL;
    else if (verdict == TS_DIFFERENT)
      mutants++;
    else
      fail_msg("seed %llu: a mutant has the verdict %d", (unsigned long long)seed, verdict);
  }
  assert_true(harmless > 100);
}

ARENA_TEST(an_equal_form_that_overflows_has_a_witness) {
  pairing both = pair_programs(a, build(a, 0, false), build(a, 0, true));
  finding found = verify_programs(a, &both, 0);
  assert_int_equal(found.verdict, TS_EQUAL);
  assert_true(isfinite(found.witness.values[0]) && !isfinite(found.witness.values[1]));
  both = pair_programs(a, build(a, 2, false), build(a, 2, true));
  assert_int_equal(verify_programs(a, &both, 0).witness.output, -1);
}

/* ---- The planner's rewrites ---- */

/* Folding a scale into weights rounds them, and packing bytes takes laws of bits. */
ARENA_TEST(the_planners_rewrites_of_random_programs_are_never_different_and_mostly_proved) {
  enum { SEEDS = 150 };
  arena *scratch = arena_child(a);
  int proved = 0;
  for (uint64_t seed = 0; seed < SEEDS; seed++, arena_release(scratch)) {
    const program *p = random_program(scratch, &(random_state){seed});
    ts_verdict verdict = verdict_on(scratch, p, plan_program(scratch, p)->whole, seed);
    if (verdict == TS_DIFFERENT)
      fail_msg("seed %llu", (unsigned long long)seed);
    proved += verdict == TS_EQUAL;
  }
  assert_in_range(proved, SEEDS * 3 / 4, SEEDS);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(true_rewrites_are_equal_and_no_mutant_of_them_is),
      cmocka_unit_test(an_equal_form_that_overflows_has_a_witness),
      cmocka_unit_test(
          the_planners_rewrites_of_random_programs_are_never_different_and_mostly_proved),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
