/* Indexes a graph's values by name, and sorts its nodes. */
#include "onnx/values.h"

#include <stdlib.h>
#include <string.h>

const char *describe_node(arena *a, const wire_node *node) {
  if (*node->name || !node->n_outputs)
    return arena_format(a, "node " QUOTED " (%.100s)", node->name, node->operation);
  return arena_format(a, "the %.100s node that makes " QUOTED, node->operation, node->outputs[0]);
}

static int compare_names(const void *x, const void *y) {
  return strcmp(((const value *)x)->name, ((const value *)y)->name);
}

static value_table list_definitions(arena *a, const wire_graph *graph) {
  size_t capacity = graph->n_initializers + graph->n_inputs;
  for (size_t i = 0; i < graph->n_nodes; i++)
    capacity += graph->nodes[i]->n_outputs;
  value *values = NEW_ARRAY(a, value, capacity), *next = values;
  for (size_t i = 0; i < graph->n_initializers; i++)
    *next++ = (value){graph->initializers[i]->name, .initializer = graph->initializers[i]};
  for (size_t i = 0; i < graph->n_inputs; i++)
    *next++ = (value){graph->inputs[i]->name, .input = graph->inputs[i]};
  for (size_t i = 0; i < graph->n_nodes; i++)
    for (size_t j = 0; j < graph->nodes[i]->n_outputs; j++)
      if (*graph->nodes[i]->outputs[j])
        *next++ = (value){graph->nodes[i]->outputs[j], .node = graph->nodes[i], .node_number = i};
  return (value_table){values, (size_t)(next - values)};
}

static void merge_definitions(arena *a, value *into, const value *other) {
  const wire_node *node = into->node ? into->node : other->node;
  if (node)
    arena_fail(a, TS_ERROR_INVALID, "%s: the value " QUOTED " is defined twice",
               describe_node(a, node), into->name);
  if ((into->input && other->input) || (into->initializer && other->initializer))
    arena_fail(a, TS_ERROR_INVALID, "the value " QUOTED " is defined twice", into->name);
  into->input = into->input ? into->input : other->input;
  into->initializer = into->initializer ? into->initializer : other->initializer;
}

value_table values_collect(arena *a, const wire_graph *graph) {
  value_table all = list_definitions(a, graph), table = {all.values, 0};
  qsort(all.values, all.count, sizeof(value), compare_names);
  for (size_t i = 0; i < all.count; i++)
    if (table.count && !compare_names(&table.values[table.count - 1], &all.values[i]))
      merge_definitions(a, &table.values[table.count - 1], &all.values[i]);
    else
      table.values[table.count++] = all.values[i];
  return table;
}

value *values_find(const value_table *table, const char *name) {
  return bsearch(&(value){name}, table->values, table->count, sizeof(value), compare_names);
}

typedef enum visit_state { UNSEEN, ON_PATH, ORDERED } visit_state;

typedef struct visit {
  const value *made; /* an output of the node that is being visited */
  size_t next_input;
} visit;

/* A depth-first search with its own stack, since a graph may be very deep. */
typedef struct search {
  arena *arena;
  const value_table *table;
  visit_state *states;
  visit *path;
  size_t depth;
  const wire_node **next_in_order;
} search;

static void enter(search *s, const value *v) {
  if (!v->node || s->states[v->node_number] == ORDERED)
    return;
  if (s->states[v->node_number] == ON_PATH)
    arena_fail(s->arena, TS_ERROR_INVALID, "%s: the graph has a cycle through its output " QUOTED,
               describe_node(s->arena, v->node), v->name);
  s->states[v->node_number] = ON_PATH;
  s->path[s->depth++] = (visit){v};
}

static void advance(search *s) {
  visit *top = &s->path[s->depth - 1];
  const wire_node *node = top->made->node;
  if (top->next_input == node->n_inputs) {
    s->states[top->made->node_number] = ORDERED;
    *s->next_in_order++ = node;
    s->depth--;
    return;
  }
  const char *name = node->inputs[top->next_input++];
  if (!*name)
    return;
  const value *input = values_find(s->table, name);
  if (!input)
    arena_fail(s->arena, TS_ERROR_INVALID, "%s: nothing defines its input " QUOTED,
               describe_node(s->arena, node), name);
  enter(s, input);
}

const wire_node **order_nodes(arena *a, const wire_graph *graph, const value_table *table) {
  const wire_node **order = NEW_ARRAY(a, const wire_node *, graph->n_nodes + 1);
  search s = {a, table, NEW_ARRAY(a, visit_state, graph->n_nodes),
              NEW_ARRAY(a, visit, graph->n_nodes), .next_in_order = order};
  for (size_t i = 0; i < graph->n_outputs; i++) {
    const value *output = values_find(table, graph->outputs[i]->name);
    if (!output)
      arena_fail(a, TS_ERROR_INVALID, "nothing defines the output " QUOTED,
                 graph->outputs[i]->name);
    for (enter(&s, output); s.depth;)
      advance(&s);
  }
  return order;
}
