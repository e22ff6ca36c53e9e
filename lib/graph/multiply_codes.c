/* Sums the products of two dequantised tensors in integers, and scales the results instead. That is
 * what a model in the QDQ format asks for, and it rounds less than the formula as written. */
#include "graph/draft.h"
#include "graph/links.h"
#include "graph/passes.h"
#include "graph/weighted_sum.h"

/* Of so many products of two differences of bytes, the sum still fits an i32. */
enum { MAX_TERMS = INT32_MAX / (UINT8_MAX * UINT8_MAX), MAX_STAGES_BACK = 4 };

typedef struct search {
  arena *arena;
  const program *program;
  const tensor_links *links;
} search;

/* A value as steps * scale, where the steps are an i32. Both are null if it is no such thing. */
typedef struct scaled {
  const expr *steps, *scale;
} scaled;

/* A byte, or the difference of two of one type, that was made a float; or null. */
static const expr *whole_steps(arena *a, const expr *e) {
  if (e->op == OP_CAST && (e->args[0]->type == TS_U8 || e->args[0]->type == TS_I8))
    return expr_cast(a, TS_I32, e->args[0]);
  if (e->op != OP_SUB || e->args[0]->op != OP_CAST || e->args[1]->op != OP_CAST ||
      e->args[0]->args[0]->type != e->args[1]->args[0]->type || !whole_steps(a, e->args[0]))
    return NULL;
  return expr_binary(a, OP_SUB, whole_steps(a, e->args[0]), whole_steps(a, e->args[1]));
}

/* It looks through views, and through padding with zeros. */
static scaled find_steps(const search *s, const expr *e, int stages_back) {
  arena *a = s->arena;
  if (e->op == OP_MUL && whole_steps(a, e->args[0]))
    return (scaled){whole_steps(a, e->args[0]), e->args[1]};
  if (e->op == OP_LOAD && stages_back) {
    const expr *formula = formula_of_load(a, s->program, s->links, e);
    return formula ? find_steps(s, formula, stages_back - 1) : (scaled){0};
  }
  if (e->op != OP_SELECT || e->args[2]->op != OP_CONSTANT || e->args[2]->real != 0)
    return (scaled){0};
  scaled inside = find_steps(s, e->args[1], stages_back);
  if (!inside.steps || inside.scale->last_variable >= 0)
    return (scaled){0};
  return (scaled){expr_select(a, e->args[0], inside.steps, expr_int(a, TS_I32, 0)), inside.scale};
}

/* The steps are over the loaded tensor's axes, and the scale over the sum's. */
static scaled dequantised(const search *s, const stage *sum, const expr *load) {
  arena *a = s->arena;
  scaled found =
      find_steps(s, expr_element(a, load->type, (int)load->id, load->count), MAX_STAGES_BACK);
  if (found.steps)
    found.scale = expr_substitute(a, found.scale, load->count, load->args);
  return found.steps && found.scale->last_variable < sum->space.rank ? found : (scaled){0};
}

/* Integers gain only where they can be packed. */
static bool may_gain(const program *p, const stage *s) {
  const expr *term = s->values[0];
  return stage_contracts_numbers(s) && term->type == TS_F32 && term->args[0]->op == OP_LOAD &&
         term->args[1]->op == OP_LOAD && shape_elements(&s->space) &&
         shape_elements(&s->reduction) && shape_elements(&s->reduction) <= MAX_TERMS &&
         common_axis(p, s, term->args[0], term->args[1]) >= 0;
}

static stage in_integers(const search *s, draft *d, stage sum) {
  arena *a = s->arena;
  const expr *const *loads = sum.values[0]->args, *steps[2];
  scaled sides[] = {dequantised(s, &sum, loads[0]), dequantised(s, &sum, loads[1])};
  if (!sides[0].steps || !sides[1].steps)
    return sum;
  for (int i = 0; i < 2; i++) {
    int t = (int)loads[i]->id;
    t = draft_add_step(d, t, (stage){1, .values = {sides[i].steps}, d->tensors[t].shape});
    steps[i] = expr_load(a, TS_I32, t, loads[i]->count, loads[i]->args);
  }
  int result = sum.results[0];
  sum.values[0] = expr_binary(a, OP_MUL, steps[0], steps[1]);
  sum.combiner = combiner_of(a, OP_ADD, TS_I32);
  sum.results[0] = draft_add_step(d, result, sum);
  const expr *value = expr_binary(a, OP_MUL, expr_cast(a, TS_F32, stage_element(a, &sum)),
                                  expr_binary(a, OP_MUL, sides[0].scale, sides[1].scale));
  return (stage){1, {result}, {value}, sum.space};
}

const program *multiply_codes(arena *a, const program *p) {
  search s = {a, p, link_tensors(a, p)};
  draft *d = draft_without_stages(a, p);
  for (const stage *each = p->stages; each < p->stages + p->stage_count; each++)
    draft_add_stage(d, may_gain(p, each) ? in_integers(&s, d, *each) : *each);
  return &d->program;
}
