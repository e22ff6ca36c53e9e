/* Folds the constant scales that follow a weighted sum into its weights, and merges the constant
 * shifts, so that a convolution, a bias and a batch norm become a convolution and one bias. */
#include "graph/draft.h"
#include "graph/links.h"
#include "graph/passes.h"
#include "graph/weighted_sum.h"

#include <math.h>

/* The arithmetic after a sum, followed as far as it equals sum * scale[channel] + shift[channel].
 * It may run through several stages, and end inside one. */
typedef struct chain {
  draft *draft;
  const stage *start;
  weighted_sum sum;
  int64_t channels;
  double *scale, *shift;
  int scale_count, shift_count;
  stage *last;      /* the stage in which it ends */
  const expr *end;  /* the node of that stage's value at which it ends */
  const expr *load; /* one of its in-place loads */
} chain;

static bool is_per_channel_constant(const chain *c, const expr *e) {
  if (e->op == OP_VARIABLE)
    return e->id == c->sum.channel;
  if (e->op == OP_LOAD && !c->draft->tensors[e->id].data)
    return false;
  for (int i = 0; i < e->count; i++)
    if (!is_per_channel_constant(c, e->args[i]))
      return false;
  return true;
}

/* Null unless the value for every channel is finite. */
static const double *evaluate_per_channel(const chain *c, const expr *e) {
  arena *a = c->draft->arena;
  if (c->sum.channel >= 0)
    e = expr_replace_variable(a, e, c->sum.channel, expr_axis(a, 0));
  stage s = {1, {c->start->results[0]}, {expr_cast(a, TS_F64, e)}, {1, {c->channels}}};
  void *result;
  draft_evaluate(c->draft, &s, &result);
  const double *values = result;
  for (int64_t i = 0; i < c->channels; i++)
    if (!isfinite(values[i]))
      return NULL;
  return values;
}

/* Extends the chain by a binary operation, of which it is operand number `side`. */
static bool absorb_operation(chain *c, const expr *e, int side) {
  bool scales = e->op == OP_MUL || (e->op == OP_DIV && side == 0);
  bool shifts = e->op == OP_ADD || (e->op == OP_SUB && side == 0);
  if ((!scales && !shifts) || !is_per_channel_constant(c, e->args[1 - side]))
    return false;
  const double *operand = evaluate_per_channel(c, e->args[1 - side]);
  if (!operand)
    return false;
  for (int64_t i = 0; i < c->channels; i++)
    if (scales) {
      double factor = e->op == OP_MUL ? operand[i] : 1 / operand[i];
      c->scale[i] *= factor;
      c->shift[i] *= factor;
    } else {
      c->shift[i] += e->op == OP_ADD ? operand[i] : -operand[i];
    }
  c->scale_count += scales;
  c->shift_count += shifts;
  return true;
}

/* Extends the chain from its load up towards `e`, and tells whether it got there. It keeps out of
 * selects, whose sides need not be defined for every channel. */
static bool absorb(chain *c, stage *s, const expr *e) {
  if (e == c->load)
    return true;
  for (int side = 0; side < e->count && e->op != OP_SELECT && e->op != OP_LOAD; side++)
    if (absorb(c, s, e->args[side]) && absorb_operation(c, e, side)) {
      c->last = s;
      c->end = e;
      return true;
    }
  return false;
}

/* The stage's one load of the tensor, if it has just one and that is in place. */
static const expr *only_load(const chain *c, const stage *s, int t) {
  load_list loads = stage_loads(c->draft->arena, s);
  const expr *found = NULL;
  int count = 0;
  for (int i = 0; i < loads.count; i++)
    if (loads.items[i]->id == t) {
      found = loads.items[i];
      count++;
    }
  return count == 1 && load_is_in_place(found, &c->start->space, s) ? found : NULL;
}

static void follow_chain(chain *c, const tensor_links *links) {
  int t = c->start->results[0];
  while (c->draft->tensors[t].role == ROLE_TEMPORARY && links[t].reader_count == 1) {
    stage *reader = &c->draft->stages[links[t].readers[0]];
    const expr *load = reader->combiner ? NULL : only_load(c, reader, t);
    if (!load)
      return;
    c->load = load;
    if (!absorb(c, reader, reader->values[0]))
      return;
    t = reader->results[0];
  }
}

/* Stores from[i] * factor, and tells whether every product is finite in the type. */
static bool scale_run(ts_type type, const void *from, void *to, int64_t first, int64_t count,
                      double factor) {
  bool finite = true;
  for (int64_t i = first; i < first + count; i++)
    if (type == TS_F32)
      finite &= isfinite(((float *)to)[i] = (float)(((const float *)from)[i] * factor)) != 0;
    else
      finite &= isfinite(((double *)to)[i] = ((const double *)from)[i] * factor) != 0;
  return finite;
}

/* Null unless all are finite. */
static const void *scaled_weights(const chain *c, const tensor *weights) {
  int64_t elements = shape_elements(&weights->shape), run = 1;
  for (int d = c->sum.dimension + 1; d < weights->shape.rank; d++)
    run *= weights->shape.extents[d];
  void *scaled = arena_alloc(c->draft->arena, (size_t)elements, ts_type_size(weights->type));
  for (int64_t first = 0; first < elements;)
    for (int64_t channel = 0; channel < c->channels; channel++, first += run)
      if (!scale_run(weights->type, weights->data, scaled, first, run, c->scale[channel]))
        return NULL;
  return scaled;
}

/* Null unless all are finite. */
static const void *merged_shifts(const chain *c, ts_type type) {
  void *shifts = arena_alloc(c->draft->arena, (size_t)c->channels, ts_type_size(type));
  bool finite = true;
  for (int64_t i = 0; i < c->channels; i++)
    finite &= type == TS_F32 ? isfinite(((float *)shifts)[i] = (float)c->shift[i]) != 0
                             : isfinite(((double *)shifts)[i] = c->shift[i]) != 0;
  return finite ? shifts : NULL;
}

static const expr *replace_node(arena *a, const expr *e, void *data) {
  const expr *const *old_and_new = data;
  return e == old_and_new[0] ? old_and_new[1] : expr_map_operands(a, e, replace_node, data);
}

static void shorten_chain(const chain *c) {
  draft *d = c->draft;
  arena *a = d->arena;
  tensor *weights = &d->tensors[c->sum.weights->id];
  ts_type type = weights->type;
  const void *shifts = merged_shifts(c, type);
  const void *scaled = shifts && c->scale_count ? scaled_weights(c, weights) : weights->data;
  if (!shifts || !scaled)
    return;
  weights->data = scaled;
  const expr *value = expr_load(a, type, c->start->results[0], c->load->count, c->load->args);
  if (c->shift_count) {
    const char *name = arena_format(a, "%s.bias", weights->name);
    int bias = draft_add_tensor(d, (tensor){name, ROLE_CONSTANT, type, {1, {c->channels}}, shifts});
    const expr *index = c->sum.channel < 0 ? expr_index(a, 0) : expr_axis(a, c->sum.channel);
    value = expr_binary(a, OP_ADD, value, expr_load(a, type, bias, 1, &index));
  }
  c->last->values[0] = replace_node(a, c->last->values[0], (const expr *[]){c->end, value});
}

/* Narrow floats would round differently, and shared weights would be copied for each reader. */
static bool can_scale(const draft *d, const tensor_links *links, const stage *s, weighted_sum sum) {
  if (!sum.weights || !stage_contracts_numbers(s) || shape_elements(&s->space) == 0)
    return false;
  const tensor *weights = &d->tensors[sum.weights->id];
  return weights->data && shape_elements(&weights->shape) > 0 &&
         (weights->type == TS_F32 || weights->type == TS_F64) &&
         links[sum.weights->id].reader_count == 1 && !expr_has(sum.other, OP_LOAD, sum.weights->id);
}

static void fold_after(draft *d, const tensor_links *links, const stage *s) {
  chain c = {d, s, match_weighted_sum(&d->program, s)};
  if (!can_scale(d, links, s, c.sum))
    return;
  c.channels = c.sum.channel < 0 ? 1 : s->space.extents[c.sum.channel];
  c.scale = NEW_ARRAY(d->arena, double, c.channels);
  c.shift = NEW_ARRAY(d->arena, double, c.channels);
  for (int64_t i = 0; i < c.channels; i++)
    c.scale[i] = 1;
  follow_chain(&c, links);
  if (c.scale_count || c.shift_count > 1)
    shorten_chain(&c);
}

const program *fold_scales(arena *a, const program *p) {
  draft *d = draft_create(a, p);
  const tensor_links *links = link_tensors(a, p);
  for (int s = 0; s < p->stage_count; s++)
    fold_after(d, links, &d->stages[s]);
  return &d->program;
}
