/* Picks the layers that matter most, and writes the changes that a designer might make to them. */
#include "what_ifs.h"

#include "base/integer.h"
#include "base/random.h"
#include "graph/draft.h"
#include "graph/links.h"
#include "graph/menu.h"
#include "graph/weighted_sum.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* For each sort of change. */
enum { MAX_LAYERS = 6 };
/* A layer with larger weights only waits for memory, whatever follows it. */
enum { MAX_WEIGHT_BYTES = 32 << 20 };

/* ---- Layers ---- */

typedef struct layer_list {
  layer *items;
  int count;
} layer_list;

static void note_layer(arena *a, layer_list *list, const char *name, const program *sum,
                       double share) {
  int i = 0;
  while (i < list->count && !program_same_structure(list->items[i].sum, sum))
    i++;
  if (i == list->count)
    PUSH(a, list->items, list->count, (layer){name, sum});
  list->items[i].uses++;
  list->items[i].share += share;
}

static int heavier_first(const void *left, const void *right) {
  const layer *x = left, *y = right;
  return (x->share < y->share) - (x->share > y->share);
}

/* They are taken from the greedy plan, where they have the layouts in which they will run. */
static layer_list find_layers(arena *a, const program *model, const target *t) {
  const menu *m = menu_create(a, model, (menu_options){TS_FUSION_GREEDY, .features = t->features});
  layer_list list = {0};
  double operations = (double)program_operations(m->whole);
  for (const menu_item *item = m->items; item < m->items + m->count; item++) {
    const program *p = item->kernel.program;
    for (const stage *s = p->stages; s < p->stages + p->stage_count; s++) {
      weighted_sum sum = match_weighted_sum(p, s);
      if (sum.channel < 0 || sum.other->op != OP_LOAD || sum.weights->type != TS_F32 ||
          !shape_elements(&s->space) || !shape_elements(&s->reduction) ||
          program_constant_bytes(p) > MAX_WEIGHT_BYTES)
        continue;
      const tensor *result = &m->whole->tensors[item->kernel.tensors[s->results[0]]];
      const program *alone = draft_excerpt(draft_create(a, p), s, 1, NULL).program;
      note_layer(a, &list, result->source ? result->source : result->name, alone,
                 (double)program_operations(alone) / operations);
    }
  }
  if (list.count)
    qsort(list.items, (size_t)list.count, sizeof *list.items, heavier_first);
  return list;
}

/* ---- Activations ---- */

static const expr *with(arena *a, const expr *x, opcode op, double number) {
  return expr_binary(a, op, x, expr_float(a, TS_F32, number));
}

static const expr *relu(arena *a, const expr *x) { return with(a, x, OP_MAX, 0); }

static const expr *hard_swish(arena *a, const expr *x) {
  const expr *gate = with(a, with(a, x, OP_MUL, (float)(1.0 / 6)), OP_ADD, 0.5);
  return expr_binary(a, OP_MUL, x, with(a, relu(a, gate), OP_MIN, 1));
}

static const expr *one_plus_decay(arena *a, const expr *x) {
  return with(a, expr_unary(a, OP_EXP, expr_unary(a, OP_NEG, x)), OP_ADD, 1);
}

static const expr *silu(arena *a, const expr *x) {
  return expr_binary(a, OP_DIV, x, one_plus_decay(a, x));
}

static const expr *gelu(arena *a, const expr *x) {
  const expr *gate =
      with(a, expr_unary(a, OP_ERF, with(a, x, OP_MUL, (float)M_SQRT1_2)), OP_ADD, 1);
  return expr_binary(a, OP_MUL, with(a, x, OP_MUL, 0.5), gate);
}

static const expr *softplus(arena *a, const expr *x) {
  return expr_binary(a, OP_ADD, relu(a, x),
                     expr_unary(a, OP_LOG, one_plus_decay(a, expr_unary(a, OP_ABS, x))));
}

typedef const expr *activation(arena *a, const expr *x);

static const struct {
  const char *name;
  activation *apply;
} activations[] = {
    {"HardSwish", hard_swish}, {"SiLU", silu}, {"GELU", gelu}, {"Softplus", softplus}};

/* ---- The program ---- */

typedef struct author {
  arena *arena;
  draft *draft;
  what_if *items;
  int *outputs;
  int count;
  random_state random;
} author;

static int add_tensor(author *w, tensor_role role, shape extents) {
  arena *a = w->arena;
  int64_t count = role == ROLE_CONSTANT ? shape_elements(&extents) : 0;
  float *data = count ? NEW_ARRAY(a, float, count) : NULL;
  for (int64_t i = 0; i < count; i++)
    data[i] = (float)(random_unit(&w->random) - 0.5) / 8;
  return draft_add_tensor(w->draft,
                          (tensor){arena_format(a, "t%d", w->draft->program.tensor_count), role,
                                   TS_F32, extents, data, arena_format(a, "%d", w->count)});
}

/* Adds the sum, a bias and the activation, and gives the result. */
static int add_layer(author *w, stage sum, int channel, activation *apply) {
  arena *a = w->arena;
  int bias = add_tensor(w, ROLE_CONSTANT, (shape){1, {sum.space.extents[channel]}});
  sum.results[0] = draft_add_step(w->draft, bias, sum);
  const expr *shift = expr_load(a, TS_F32, bias, 1, (const expr *[]){expr_axis(a, channel)});
  const expr *value = apply(a, expr_binary(a, OP_ADD, stage_element(a, &sum), shift));
  return draft_add_step(w->draft, bias, (stage){1, .values = {value}, sum.space});
}

static int add_pointwise(author *w, int from, int channel) {
  arena *a = w->arena;
  shape space = w->draft->tensors[from].shape;
  int64_t channels = space.extents[channel];
  const expr *term = expr_axis(a, space.rank);
  const expr *x =
      expr_replace_variable(a, expr_element(a, TS_F32, from, space.rank), channel, term);
  const expr *weight =
      expr_load(a, TS_F32, add_tensor(w, ROLE_CONSTANT, (shape){2, {channels, channels}}), 2,
                (const expr *[]){expr_axis(a, channel), term});
  stage sum = {1,
               .values = {expr_binary(a, OP_MUL, x, weight)},
               space,
               {1, {channels}},
               combiner_of(a, OP_ADD, TS_F32)};
  return add_layer(w, sum, channel, relu);
}

/* The layer's sum over new tensors, with the extents of `changed`. */
static stage copy_sum(author *w, const layer *l, stage changed) {
  const stage *s = l->sum->stages;
  const expr *factors[2];
  for (int side = 0; side < 2; side++) {
    const expr *load = s->values[0]->args[side];
    tensor t = l->sum->tensors[load->id];
    for (int axis = 0; axis < stage_axis_count(s); axis++)
      if (dimension_along(l->sum, s, load, axis) >= 0)
        t.shape.extents[dimension_along(l->sum, s, load, axis)] = stage_axis_extent(&changed, axis);
    factors[side] =
        expr_load(w->arena, TS_F32, add_tensor(w, t.role, t.shape), load->count, load->args);
  }
  changed.values[0] = expr_binary(w->arena, OP_MUL, factors[0], factors[1]);
  return changed;
}

static double count_products(const stage *s) {
  return (double)shape_elements(&s->space) * (double)shape_elements(&s->reduction);
}

static void add_what_if(author *w, what_if item, stage changed, activation *apply) {
  const stage *s = item.layer->sum->stages;
  int channel = match_weighted_sum(item.layer->sum, s).channel;
  int result = add_layer(w, copy_sum(w, item.layer, changed), channel, apply);
  item.work = count_products(&changed) / count_products(s);
  if (item.kind == CHANGE_POINTWISE) {
    result = add_pointwise(w, result, channel);
    item.work += (double)s->space.extents[channel] / (double)shape_elements(&s->reduction);
  }
  w->draft->tensors[result].role = ROLE_OUTPUT;
  int count = w->count;
  PUSH(w->arena, w->outputs, count, result);
  PUSH(w->arena, w->items, w->count, item);
}

/* ---- The changes ---- */

/* Grouped layers are left out, as their channels cannot change one by one. */
static bool is_unaligned(const layer *l, int lanes) {
  const stage *s = l->sum->stages;
  weighted_sum sum = match_weighted_sum(l->sum, s);
  return s->space.extents[sum.channel] % lanes &&
         (!expr_uses(sum.other, sum.channel) ||
          dimension_along(l->sum, s, sum.other, sum.channel) >= 0);
}

static void add_alignments(author *w, what_if item, int lanes) {
  const stage *s = item.layer->sum->stages;
  int channel = match_weighted_sum(item.layer->sum, s).channel;
  int64_t now = s->space.extents[channel], above = round_up(now, lanes);
  item.kind = CHANGE_CHANNELS;
  for (int64_t channels = max64(above - lanes, lanes); channels <= above; channels += lanes) {
    stage changed = *s;
    changed.space.extents[channel] = channels;
    item.description = arena_format(w->arena, "%" PRId64 " channels for %" PRId64, channels, now);
    add_what_if(w, item, changed, relu);
  }
}

static void add_additions(author *w, what_if item) {
  const stage *s = item.layer->sum->stages;
  item.kind = CHANGE_ACTIVATION;
  for (int i = 0; i < COUNT_OF(activations); i++) {
    item.description = arena_format(w->arena, "%s for ReLU", activations[i].name);
    add_what_if(w, item, *s, activations[i].apply);
  }
  item.kind = CHANGE_POINTWISE;
  item.description = "a 1x1 convolution after it";
  if (sliding_axes(w->arena, s))
    add_what_if(w, item, *s, relu);
}

study plan_study(arena *a, const program *model, const target *t) {
  layer_list layers = find_layers(a, model, t);
  author w = {a, draft_without_stages(a, &(program){0})};
  int lanes = t->vector_bytes / (int)sizeof(float), unaligned = 0;
  for (int i = 0; i < layers.count; i++) {
    bool aligns = is_unaligned(&layers.items[i], lanes) && unaligned++ < MAX_LAYERS;
    if (!aligns && i >= MAX_LAYERS)
      continue;
    what_if item = {&layers.items[i], CHANGE_NONE, "as it is", .baseline = w.count};
    add_what_if(&w, item, *item.layer->sum->stages, relu);
    if (aligns)
      add_alignments(&w, item, lanes);
    if (i < MAX_LAYERS)
      add_additions(&w, item);
  }
  w.draft->program.outputs = w.outputs;
  w.draft->program.output_count = w.count;
  return (study){w.items, w.count, &w.draft->program};
}
