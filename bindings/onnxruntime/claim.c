/* Chooses the parts of a graph that tensorsched takes.
 *
 * The importer alone knows what is supported, so each part is imported, the nodes that it refuses
 * are left to ONNX Runtime, and the rest is cut again. A path through a node that is left always
 * leads to a later part, so the parts are convex and have no cycle among them. */
#include "claim.h"

#include "model.h"

#include <limits.h>

static void leave_node(const engine *e, node *n, const char *reason) {
  if (!n->is_left)
    say(e, ORT_LOGGING_LEVEL_INFO, "leaves the node \"%s\" (%s) to ONNX Runtime: %s", n->name,
        n->operation, reason);
  n->is_left = true;
}

/* ---- What needs no import ---- */

static bool holds_numbers(const value *v) {
  return v->element != ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED &&
         v->element != ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING;
}

/* The later types have 8 bits or fewer, and ONNX Runtime packs some where a module would not. */
static bool can_cross(const value *v) {
  return v->element <= ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16;
}

static bool all_hold_numbers(value_list list) {
  for (size_t i = 0; i < list.count; i++)
    if (list.items[i] && !holds_numbers(list.items[i]))
      return false;
  return true;
}

static void screen_node(scope *s, const graph *g, node *n) {
  if (n->has_subgraphs)
    leave_node(s->engine, n, "it is control flow, whose subgraphs are claimed by themselves");
  else if (g->is_nested && !s->engine->numbers_parts)
    leave_node(s->engine, n, "it is in a subgraph, which needs ONNX Runtime 1.24.4");
  else if (strstr(g->settings->excluded, format(s, ",%s,", n->operation)))
    leave_node(s->engine, n, "the option \"exclude\" names it");
  else if (!all_hold_numbers(n->inputs) || !all_hold_numbers(n->outputs))
    leave_node(s->engine, n, "it works on something other than tensors of numbers");
}

static void warn_of_open_dimensions(const engine *e, const value *v) {
  for (int d = 0; v->is_fed && d < v->rank; d++)
    if (v->extents[d].size == UNKNOWN)
      say(e, ORT_LOGGING_LEVEL_WARNING,
          "input \"%s\" has an open dimension, so ONNX Runtime keeps what depends on it; give the "
          "option \"dim.%s\" a size such as 1, or a range such as 1..8",
          v->name, v->extents[d].name);
}

/* ---- Cutting ---- */

/* Puts the node in the first part that has all that it needs, or leaves it. */
static void place_node(scope *s, node *n) {
  n->part = 0;
  n->is_fixed = true;
  for (size_t i = 0; i < n->needs.count; i++) {
    const value *v = n->needs.items[i];
    n->part = v->maker && v->maker->part > n->part ? v->maker->part : n->part;
    n->is_fixed &= v->is_constant || (v->maker && v->maker->is_fixed && !v->maker->is_left);
  }
  for (size_t i = 0; i < n->needs.count && !n->is_left; i++) {
    const value *v = n->needs.items[i];
    bool is_input = !v->is_constant && !node_is_in(v->maker, n->part);
    if (is_input && !value_is_sized(v))
      leave_node(s->engine, n, format(s, "the shape of its input \"%s\" is unknown", v->name));
    else if (is_input && !can_cross(v) && !(v->maker && v->maker->is_fixed))
      leave_node(s->engine, n, format(s, "its input \"%s\" has too narrow a type", v->name));
  }
  bool follows_part = false;
  for (size_t i = 0; i < n->needs.count && n->is_left; i++)
    follows_part |= node_is_in(n->needs.items[i]->maker, n->part);
  n->part += follows_part;
}

/* What is computed from constants, such as dequantised weights, goes to its first reader's part.
 * There it is folded, where otherwise it would be passed on in every run. */
static void postpone_constants(graph *g) {
  for (size_t i = 0; i < g->value_count; i++)
    g->values[i]->deadline = INT_MAX;
  for (size_t position = g->node_count; position-- > 0;) {
    node *n = &g->nodes[position];
    int deadline = INT_MAX;
    for (size_t i = 0; i < n->outputs.count; i++)
      if (n->outputs.items[i] && n->outputs.items[i]->deadline < deadline)
        deadline = n->outputs.items[i]->deadline;
    if (n->is_fixed && !n->is_left && deadline < INT_MAX)
      n->part = deadline;
    int last_in_time = n->is_left ? n->part - 1 : n->part; /* a left node runs before its part */
    for (size_t i = 0; i < n->needs.count; i++)
      if (last_in_time < n->needs.items[i]->deadline)
        n->needs.items[i]->deadline = last_in_time;
  }
}

/* Tells whether it had to leave another node. */
static bool leave_narrow_outputs(scope *s, const graph *g) {
  bool any = false;
  for (size_t i = 0; i < g->value_count; i++) {
    const value *v = g->values[i];
    if (v->maker && !v->maker->is_left && v->leaves_part && !can_cross(v)) {
      leave_node(s->engine, v->maker,
                 format(s, "its output \"%s\" has too narrow a type", v->name));
      any = true;
    }
  }
  return any;
}

/* Gives the number of parts, of which some may be empty. */
static int cut(scope *s, graph *g) {
  do {
    for (size_t i = 0; i < g->node_count; i++)
      place_node(s, &g->nodes[i]);
    postpone_constants(g);
    graph_find_borders(g);
  } while (leave_narrow_outputs(s, g));
  int count = 0;
  for (const node *n = g->nodes; n < g->nodes + g->node_count; n++)
    count = !n->is_left && n->part >= count ? n->part + 1 : count;
  return count;
}

/* ---- Asking the importer ---- */

typedef struct trial {
  const engine *engine;
  const graph *graph;
  int part;
  bool over_ranges; /* else only at the largest sizes, which takes far less time */
  bool blamed;      /* some node */
  char problem[sizeof((ts_error){0}).message]; /* of the part as a whole */
} trial;

static void note_problem(void *user, node *culprit, const char *message) {
  trial *t = user;
  t->blamed |= culprit != NULL;
  if (culprit)
    leave_node(t->engine, culprit, message);
  else
    memccpy(t->problem, message, '\0', sizeof t->problem - 1);
}

static void try_part(scope *s, void *data) {
  trial *t = data;
  part_model m = model_write(s, t->graph, t->part);
  if (!m.node_count || (t->over_ranges && !m.dims.dim_count))
    return;
  m.dims.dim_least = t->over_ranges ? m.dims.dim_least : NULL;
  if (model_import(s, &m, note_problem, t) || t->blamed)
    return;
  say(s->engine, m.outputs.count ? ORT_LOGGING_LEVEL_WARNING : ORT_LOGGING_LEVEL_INFO,
      "leaves %zu nodes to ONNX Runtime: %s", m.node_count, t->problem);
  for (node *n = t->graph->nodes; n < t->graph->nodes + t->graph->node_count; n++)
    n->is_left |= node_is_in(n, t->part);
  t->blamed = true;
}

/* Tells whether every part imports. A part's trial changes nothing that another's reads. */
static bool all_import(scope *s, const graph *g, int count, bool over_ranges) {
  bool blamed = false;
  for (int part = 0; part < count; part++) {
    trial t = {s->engine, g, part, over_ranges};
    require(s, scope_run(s->engine, try_part, &t));
    blamed |= t.blamed;
  }
  return !blamed;
}

void claim_parts(scope *s, graph *g, OrtEpGraphSupportInfo *claims) {
  for (size_t i = 0; i < g->value_count && !g->is_nested; i++)
    warn_of_open_dimensions(s->engine, g->values[i]);
  for (size_t i = 0; i < g->node_count; i++)
    screen_node(s, g, &g->nodes[i]);
  int count;
  do
    count = cut(s, g);
  while (!all_import(s, g, count, false) || !all_import(s, g, count, true));

  const OrtNodeFusionOptions options = {INTERFACE_VERSION, .drop_constant_initializers = true};
  const OrtEpApi *api = s->engine->api->GetEpApi();
  const OrtNode **members = NEW(s, const OrtNode *, g->node_count);
  for (int part = 0; part < count; part++) {
    size_t size = 0;
    for (const node *n = g->nodes; n < g->nodes + g->node_count; n++)
      if (node_is_in(n, part))
        members[size++] = n->handle;
    if (size)
      require(s, api->EpGraphSupportInfo_AddNodesToFuse(claims, members, size, &options));
  }
}
