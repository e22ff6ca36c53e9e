/* Inlines a stage wherever that repeats little work. */
#include "search/rules/rules.h"

/* Chains of inlined stages stay well inside the limits on an expression. */
enum { MAX_INLINED_SIZE = 2048, MAX_INLINED_DEPTH = 128 };

typedef struct tally {
  int tensor;
  int loads;
  const expr *last;
} tally;

static void count_load(const expr *e, void *data) {
  tally *t = data;
  if (e->op == OP_LOAD && e->id == t->tensor) {
    t->loads++;
    t->last = e;
  }
}

/* Sums and multiples in an index cost nothing, since loops step through them. */
static int arithmetic(const expr *e, bool in_index) {
  bool is_step = in_index && (e->op == OP_ADD || e->op == OP_SUB || e->op == OP_MUL);
  int work = e->op != OP_LOAD && !is_step && e->count > 0;
  if (e->op == OP_DIV || e->op == OP_SQRT || op_is_function(e->op))
    work = 16;
  for (int i = 0; i < e->count; i++)
    work += arithmetic(e->args[i], in_index || e->op == OP_LOAD);
  return work;
}

void inline_cheap_stage(sketch *k, scheduled_stage *st) {
  const schedule *s = k->schedule;
  const stage *definition = &st->definition;
  const expr *value = definition->values[0];
  if (definition->combiner || s->tensors[stage_name(st)].definition.role != ROLE_TEMPORARY)
    return;
  double evaluations = 0;
  int work = arithmetic(value, false);
  for (int i = 0; i < s->stage_count; i++) {
    const stage *reader = &s->stages[i]->definition;
    for (int v = 0; v < reader->width; v++) {
      tally t = {stage_name(st), 0};
      expr_visit(reader->values[v], count_load, &t);
      if (t.loads && ((int64_t)reader->values[v]->size * value->size > 16 * MAX_INLINED_SIZE ||
                      reader->values[v]->size + t.loads * value->size > MAX_INLINED_SIZE ||
                      reader->values[v]->depth + value->depth > MAX_INLINED_DEPTH))
        return;
      /* A reduction's results have to be stored anyway, and are best finished first. */
      if (t.loads && reader->combiner && is_in_epilogue(s, st))
        return;
      /* To read a tensor that cannot be packed is worth an operation. */
      if (t.loads && !work)
        work =
            load_joins_axes(expr_substitute(k->arena, value, t.last->count, t.last->args), reader);
      evaluations += t.loads * stage_work(reader);
    }
  }
  /* Storing an element and loading it again is worth some operations. */
  const double round_trip = 16, elements = (double)shape_elements(&definition->space);
  if ((evaluations - elements) * work <= round_trip * elements)
    schedule_inline(k->schedule, stage_name(st));
}
