/* Makes a kernel of each group of stages, in each choice of layouts that may pay. */
#include "graph/menu.h"

#include "base/integer.h"
#include "graph/draft.h"
#include "graph/groups.h"
#include "graph/specialize.h"
#include "graph/winograd.h"

#include <stdlib.h>
#include <string.h>

/* Channels that come in such runs fill whole vectors on every target. */
enum { WHOLE_CHANNELS = 16 };
static const double GOOD_LANE_USE = 0.8;
/* The sides of a kernel on which tensors keep the order in which they were written. */
enum { PLAIN_INPUTS = 1, PLAIN_RESULTS = 2, LAYOUT_CHOICES = 4 };

typedef struct mapped_weights {
  const draft *whole;
  int source, result;
  winograd_form form;
} mapped_weights;

typedef struct cook {
  arena *arena;
  const stage_graph *graph;
  draft *whole;
  int *plain;            /* for each tensor, its twin in the written order, or 0 */
  placement *placements; /* the preferred ones, but while a kernel is cut */
  bool *exported;        /* all false, but likewise */
  menu_options options;
  mapped_weights **mapped;
  int mapped_count;
  menu_item *items;
  int count;
} cook;

/* ---- Layouts ---- */

/* Channels last is sure to be best where they nearly fill vectors and every reader agrees. */
static bool may_stay_plain(const stage_graph *g, int t) {
  const graph_tensor *facts = &g->facts[t];
  if (!facts->moved || !facts->may_be_stored || facts->is_exported)
    return false;
  shape preferred = shape_in_layout(&g->tensors[t].shape, facts->moved);
  int64_t channels = preferred.extents[preferred.rank - 1];
  bool doubtful = (double)channels < GOOD_LANE_USE * (double)round_up(channels, WHOLE_CHANNELS);
  for (int i = 0; i < g->links[t].reader_count; i++)
    doubtful |= !g->facts[g->stages[g->links[t].readers[i]].results[0]].moved;
  return doubtful && shape_elements(&preferred) > channels;
}

static void lay_out_tensors(cook *c) {
  const stage_graph *g = c->graph;
  program p = *g->original;
  p.tensors = g->tensors;
  p.tensor_count = g->tensor_count;
  c->whole = draft_create(c->arena, &p);
  c->plain = NEW_ARRAY(c->arena, int, g->tensor_count);
  c->placements = NEW_ARRAY(c->arena, placement, g->tensor_count);
  for (int t = 0; t < g->tensor_count; t++) {
    c->placements[t] = (placement){t, g->facts[t].moved};
    c->whole->tensors[t].shape = shape_in_layout(&g->tensors[t].shape, g->facts[t].moved);
    if (c->options.fusion == TS_FUSION_SOLVED && may_stay_plain(g, t))
      c->plain[t] = draft_add_tensor(c->whole, g->tensors[t]);
  }
  for (int s = 0; s < p.stage_count; s++)
    c->whole->stages[s] = place_stage(c->arena, &g->stages[s], c->placements);
  c->exported = NEW_ARRAY(c->arena, bool, c->whole->program.tensor_count);
}

static int maker_in(const stage_graph *g, const group *found, int64_t t) {
  for (int i = 0; i < found->count; i++)
    for (int r = 0; r < g->stages[found->members[i]].width; r++)
      if (g->stages[found->members[i]].results[r] == t)
        return found->members[i];
  return NO_STAGE;
}

/* The sides that have a tensor with a twin. */
static int open_sides(const cook *c, const group *ordered) {
  const stage_graph *g = c->graph;
  const stage *sink = &g->stages[ordered->members[ordered->count - 1]];
  int sides = sink->width == 1 && c->plain[sink->results[0]] ? PLAIN_RESULTS : 0;
  for (int i = 0; i < ordered->count; i++) {
    const load_list *loads = &g->loads[ordered->members[i]];
    for (int n = 0; n < loads->count; n++)
      if (c->plain[loads->items[n]->id] && maker_in(g, ordered, loads->items[n]->id) == NO_STAGE)
        sides |= PLAIN_INPUTS;
  }
  return sides;
}

static void place(cook *c, int t, bool plain) {
  int twin = c->plain[t] ? c->plain[t] : t;
  c->placements[t] = plain ? (placement){twin, 0} : (placement){t, c->graph->facts[t].moved};
}

/* The stages before the first reduction follow the inputs, and the others the results. */
static void place_group(cook *c, const group *ordered, int sides) {
  const stage_graph *g = c->graph;
  int first = 0;
  while (first < ordered->count && !g->stages[ordered->members[first]].combiner)
    first++;
  for (int i = 0; i < ordered->count; i++) {
    const load_list *loads = &g->loads[ordered->members[i]];
    for (int n = 0; n < loads->count; n++) {
      int t = (int)loads->items[n]->id;
      if (c->plain[t] && maker_in(g, ordered, t) == NO_STAGE)
        place(c, t, sides & PLAIN_INPUTS);
    }
    const stage *s = &g->stages[ordered->members[i]];
    for (int r = 0; r < s->width; r++)
      place(c, s->results[r],
            sides & (i < first && first < ordered->count ? PLAIN_INPUTS : PLAIN_RESULTS));
  }
}

/* ---- Items ---- */

/* The order follows from the formulas alone, so that equal layers give equal programs. */
static void order_members(const stage_graph *g, const group *found, int position, group *ordered) {
  for (int i = 0; i < g->loads[position].count; i++) {
    int producer = maker_in(g, found, g->loads[position].items[i]->id);
    if (producer != NO_STAGE && !group_has(ordered, producer))
      order_members(g, found, producer, ordered);
  }
  ordered->members[ordered->count++] = position;
}

static planned_kernel cut_kernel(cook *c, const group *ordered) {
  const stage_graph *g = c->graph;
  stage stages[MAX_KERNEL_STAGES];
  for (int i = 0; i < ordered->count; i++)
    stages[i] = place_stage(c->arena, &g->stages[ordered->members[i]], c->placements);
  const stage *sink = &g->stages[ordered->members[ordered->count - 1]],
              *placed = &stages[ordered->count - 1];
  for (int i = 0; i < sink->width; i++) {
    int t = sink->results[i];
    c->exported[placed->results[i]] =
        sink->width == 1 || g->tensors[t].role == ROLE_OUTPUT || g->links[t].reader_count;
  }
  planned_kernel kernel = draft_excerpt(c->whole, stages, ordered->count, c->exported);
  for (int i = 0; i < sink->width; i++)
    c->exported[placed->results[i]] = false;
  kernel.name = c->whole->tensors[kernel.tensors[kernel.program->outputs[0]]].name;
  return kernel;
}

void menu_item_link(arena *a, const program *whole, menu_item *item) {
  for (int i = 0; i < item->kernel.program->tensor_count; i++) {
    tensor_role role = item->kernel.program->tensors[i].role;
    int t = item->kernel.tensors[i];
    if (role == ROLE_OUTPUT)
      PUSH(a, item->makes.items, item->makes.count, t);
    else if (role == ROLE_INPUT && tensor_is_computed(&whole->tensors[t]))
      PUSH(a, item->needs.items, item->needs.count, t);
  }
}

static void add_item(cook *c, const group *ordered, int sides, bool is_greedy) {
  place_group(c, ordered, sides);
  const graph_tensor *result =
      &c->graph->facts[c->graph->stages[ordered->members[ordered->count - 1]].results[0]];
  menu_item item = {cut_kernel(c, ordered), .segment = result->segment, result->rank, is_greedy};
  place_group(c, ordered, 0);
  menu_item_link(c->arena, &c->whole->program, &item);
  PUSH(c->arena, c->items, c->count, item);
}

/* Kernels that map the same weights in the same way share the result. */
static mapped_weights *map_weights(cook *c, int source, const winograd_form *form) {
  for (int i = c->mapped_count - 1; i >= 0; i--)
    if (c->mapped[i]->source == source && c->mapped[i]->form.points == form->points &&
        convolutions_gather_alike(c->mapped[i]->form.direct, form->direct))
      return c->mapped[i];
  mapped_weights made = {c->whole, source, draft_add_tensor(c->whole, *form->weights), *form};
  PUSH(c->arena, c->mapped, c->mapped_count, COPY_ARRAY(c->arena, mapped_weights, &made, 1));
  return c->mapped[c->mapped_count - 1];
}

static const void *compute_mapped(arena *a, const void *recipe) {
  const mapped_weights *w = recipe;
  return winograd_weights(a, &w->form, w->whole->tensors[w->source].data);
}

static void add_winograd_items(cook *c, menu_item direct) {
  for (int points = 4; points <= MAX_POINTS; points += 2) {
    winograd_form form = winograd_rewrite(c->arena, direct.kernel.program, points);
    if (!form.program)
      continue;
    menu_item item = direct;
    int *tensors = NEW_ARRAY(c->arena, int, form.program->tensor_count);
    int result = form.direct->stage->results[0];
    for (int t = 0; t < form.program->tensor_count; t++)
      tensors[t] = direct.kernel.tensors[t < direct.kernel.program->tensor_count ? t : result];
    int *weights = &tensors[form.weights - form.program->tensors];
    const mapped_weights *mapped = map_weights(c, *weights, &form);
    *weights = mapped->result;
    PUSH(c->arena, item.late, item.late_count,
         (late_constant){*weights, form.weights, compute_mapped, mapped});
    item.kernel.program = form.program;
    item.kernel.tensors = tensors;
    item.is_greedy = false;
    PUSH(c->arena, c->items, c->count, item);
  }
}

static void add_group(cook *c, const group *found, int sink, bool is_greedy) {
  group ordered = {0};
  order_members(c->graph, found, sink, &ordered);
  for (int sides = 0, open = open_sides(c, &ordered); sides < LAYOUT_CHOICES; sides++) {
    if ((sides & open) != sides)
      continue;
    add_item(c, &ordered, sides, is_greedy && !sides);
    if (is_greedy && c->options.winograd)
      add_winograd_items(c, c->items[c->count - 1]);
  }
}

typedef struct harvest {
  cook *cook;
  int sink;
  const group *greedy; /* that ends in the same stage, which may be empty */
} harvest;

static void add_unless_greedy(const group *found, void *data) {
  const harvest *h = data;
  const stage_graph *g = h->cook->graph;
  bool differs = found->count != h->greedy->count;
  int operands = 0;
  for (int i = 0; i < found->count; i++) {
    differs |= !group_has(h->greedy, found->members[i]);
    operands += count_operands(&g->loads[found->members[i]]);
  }
  if (differs && operands <= MAX_KERNEL_OPERANDS)
    add_group(h->cook, found, maker_in(g, found, g->stages[h->sink].results[0]), false);
}

static void add_items(cook *c) {
  const stage_graph *g = c->graph;
  group *greedy = NEW_ARRAY(c->arena, group, g->stage_count);
  for (int s = 0; s < g->original->stage_count; s++)
    greedy[g->sinks[s]].members[greedy[g->sinks[s]].count++] = s;
  for (int s = 0; s < g->stage_count; s++) {
    if (greedy[s].count)
      add_group(c, &greedy[s], s, true);
    harvest h = {c, s, &greedy[s]};
    if (c->options.fusion != TS_FUSION_SOLVED || !g->facts[g->stages[s].results[0]].may_be_stored)
      continue;
    grow_groups(g, s, add_unless_greedy, &h);
    grow_chains(g, greedy, s, add_unless_greedy, &h);
  }
}

/* ---- The menu ---- */

static int by_rank(const void *left, const void *right) {
  const menu_item *x = *(const menu_item *const *)left, *y = *(const menu_item *const *)right;
  return x->rank != y->rank ? x->rank - y->rank : (x > y) - (x < y);
}

const menu *menu_extend(arena *a, const menu *m, const menu_item *items, int count) {
  menu *more = COPY_ARRAY(a, menu, m, 1);
  more->count += count;
  const menu_item **order = NEW_ARRAY(a, const menu_item *, more->count);
  menu_item *all = NEW_ARRAY(a, menu_item, more->count);
  for (int i = 0; i < m->count; i++)
    all[i] = m->items[i];
  for (int i = 0; i < count; i++)
    all[m->count + i] = items[i];
  for (int i = 0; i < more->count; i++)
    order[i] = &all[i];
  qsort(order, (size_t)more->count, sizeof *order, by_rank);
  menu_item *sorted = NEW_ARRAY(a, menu_item, more->count);
  int *makers = NEW_ARRAY(a, int, m->whole->tensor_count);
  memset(makers, -1, (size_t)m->whole->tensor_count * sizeof *makers);
  for (int i = 0; i < more->count; i++) {
    sorted[i] = *order[i];
    for (int n = 0; sorted[i].is_greedy && n < sorted[i].makes.count; n++)
      makers[sorted[i].makes.items[n]] = i;
  }
  more->items = sorted;
  more->greedy_makers = makers;
  return more;
}

static const menu *serve(const cook *c) {
  const stage_graph *g = c->graph;
  bool *goals = NEW_ARRAY(c->arena, bool, c->whole->program.tensor_count);
  for (int t = 0; t < g->tensor_count; t++)
    goals[t] = g->facts[t].is_exported && g->facts[t].is_stored;
  menu empty = {&c->whole->program, .segment_count = g->segment_count, goals,
                .weight_bytes = program_constant_bytes(g->original), c->whole};
  return menu_extend(c->arena, &empty, c->items, c->count);
}

static const int *fuse_nothing(arena *a, const program *p) {
  int *sinks = NEW_ARRAY(a, int, p->stage_count);
  for (int s = 0; s < p->stage_count; s++)
    sinks[s] = s;
  return sinks;
}

/* A kernel that is tuned as a program of its own has words of which nothing is known. */
static bool is_packed_already(const program *p) {
  bool found = false;
  for (const stage *s = p->stages; s < p->stages + p->stage_count; s++)
    found |= stage_contracts(s) && op_is_dot(s->values[0]->op);
  return found;
}

const menu *menu_create(arena *a, const program *p, menu_options options) {
  options.winograd &= !is_packed_already(p);
  p = rewrite_program(a, p, options.features, options.allowed);
  stage_graph *g = stage_graph_create(
      a, p, (options.fusion == TS_FUSION_NONE ? fuse_nothing : fuse_greedily)(a, p));
  if (options.fusion == TS_FUSION_SOLVED)
    postpone_scales(a, g);
  if (options.fusion == TS_FUSION_SOLVED && !options.sizes_change)
    merge_products(a, g);
  stage_graph_finish(a, g);
  cook c = {a, g, .options = options};
  lay_out_tensors(&c);
  add_items(&c);
  for (menu_item *item = c.items; options.sizes_change && item < c.items + c.count; item++) {
    item->kernel.general = item->kernel.program;
    item->kernel.program = at_largest_size(a, item->kernel.general);
  }
  return serve(&c);
}
