/* Drops the stages and constants that no output depends on. */
#include "ir/program.h"

static void mark_load(const expr *node, void *data) {
  bool *used = data;
  if (node->op == OP_LOAD)
    used[node->id] = true;
}

/* A stage makes all of its results or none, and the caller passes every input. */
static const bool *find_used(arena *a, const program *p) {
  bool *used = NEW_ARRAY(a, bool, p->tensor_count);
  for (int t = 0; t < p->tensor_count; t++)
    used[t] = p->tensors[t].role == ROLE_INPUT || p->tensors[t].role == ROLE_OUTPUT;
  for (int position = p->stage_count - 1; position >= 0; position--) {
    const stage *s = &p->stages[position];
    bool needed = false;
    for (int i = 0; i < s->width; i++)
      needed |= used[s->results[i]];
    for (int i = 0; needed && i < s->width; i++) {
      used[s->results[i]] = true;
      expr_visit(s->values[i], mark_load, used);
    }
  }
  return used;
}

static const expr *renumber_load(arena *a, const expr *e, void *data) {
  const int *numbers = data;
  if (e->op != OP_LOAD || numbers[e->id] == e->id)
    return e;
  return expr_load(a, e->type, numbers[e->id], e->count, e->args);
}

const program *drop_unused(arena *a, const program *p) {
  const bool *used = find_used(a, p);
  int *numbers = NEW_ARRAY(a, int, p->tensor_count);
  tensor *tensors = NEW_ARRAY(a, tensor, p->tensor_count);
  stage *stages = NEW_ARRAY(a, stage, p->stage_count);
  int *outputs = NEW_ARRAY(a, int, p->output_count);
  program *kept = NEW(a, program);
  *kept = (program){tensors, 0, stages, 0, outputs, p->output_count};

  for (int t = 0; t < p->tensor_count; t++)
    if (used[t]) {
      numbers[t] = kept->tensor_count++;
      tensors[numbers[t]] = p->tensors[t];
    }
  for (int position = 0; position < p->stage_count; position++) {
    stage s = p->stages[position];
    if (!used[s.results[0]])
      continue;
    for (int i = 0; i < s.width; i++) {
      s.results[i] = numbers[s.results[i]];
      s.values[i] = expr_rewrite(a, s.values[i], renumber_load, numbers);
    }
    stages[kept->stage_count++] = s;
  }
  for (int i = 0; i < p->output_count; i++)
    outputs[i] = numbers[p->outputs[i]];
  return kept;
}
