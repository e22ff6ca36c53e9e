/* Indexes the names of a graph or a function, and sorts its nodes. */
#include "onnx/body.h"

#include <stdlib.h>
#include <string.h>

const char *describe_node(arena *a, const wire_node *node) {
  if (*node->name || !node->n_outputs)
    return arena_format(a, "node " QUOTED " (%.100s)", node->name, node->operation);
  return arena_format(a, "the %.100s node that makes " QUOTED, node->operation, node->outputs[0]);
}

/* ---- Names ---- */

static int compare_names(const void *x, const void *y) {
  return strcmp(((const definition *)x)->name, ((const definition *)y)->name);
}

definition *body_find(const body *b, const char *name) {
  if (!b->count)
    return NULL;
  return bsearch(&(definition){name}, b->definitions, b->count, sizeof(definition), compare_names);
}

static void merge_definitions(arena *a, definition *into, const definition *other) {
  const step *maker = into->step ? into->step : other->step;
  if (maker)
    arena_fail(a, TS_ERROR_INVALID, "%s: the value " QUOTED " is defined twice",
               describe_node(a, maker->wire), into->name);
  if ((into->is_input && other->is_input) || (into->initializer && other->initializer))
    arena_fail(a, TS_ERROR_INVALID, "the value " QUOTED " is defined twice", into->name);
  into->is_input |= other->is_input;
  into->initializer = into->initializer ? into->initializer : other->initializer;
}

/* Adds the inputs and the steps' outputs to the initialisers, and sorts them all. */
static void define_names(arena *a, body *b, step *steps, size_t step_count) {
  for (size_t i = 0; i < b->inputs.count; i++)
    PUSH(a, b->definitions, b->count, (definition){b->inputs.items[i], .is_input = true});
  for (step *s = steps; s < steps + step_count; s++)
    for (size_t i = 0; i < s->wire->n_outputs; i++)
      if (*s->wire->outputs[i])
        PUSH(a, b->definitions, b->count, (definition){s->wire->outputs[i], .step = s});
  if (!b->count)
    return;
  qsort(b->definitions, b->count, sizeof(definition), compare_names);
  size_t kept = 1;
  for (size_t i = 1; i < b->count; i++)
    if (!compare_names(&b->definitions[kept - 1], &b->definitions[i]))
      merge_definitions(a, &b->definitions[kept - 1], &b->definitions[i]);
    else
      b->definitions[kept++] = b->definitions[i];
  b->count = kept;
}

/* ---- Order ---- */

typedef enum visit_state { UNSEEN, ON_PATH, ORDERED } visit_state;

typedef struct visit {
  const step *step;
  size_t next_need;
} visit;

/* A depth-first search with its own stack, since a graph may be very deep. */
typedef struct search {
  arena *arena;
  body *body;
  int nesting; /* 0 for a body that has no other around it */
  step *steps;
  visit_state *states;
  visit *path;
  size_t depth;
  const step **next_in_order;
} search;

static const body *read_graph(arena *a, const wire_graph *graph, int nesting);

static void *allocate(void *a, size_t size) { return arena_alloc(a, size, 1); }
static void keep(void *a, void *memory) { (void)a, (void)memory; }

static const body *read_subgraph(search *s, const wire_node *node, const wire_attribute *holder) {
  arena *a = s->arena;
  if (s->nesting == MAX_BODY_NESTING)
    arena_fail(a, TS_ERROR_LIMIT, "%s: subgraphs are nested over %d deep", describe_node(a, node),
               MAX_BODY_NESTING);
  ProtobufCAllocator in_arena = {allocate, keep, a};
  wire_graph *graph = tsonnx__graph__unpack(&in_arena, holder->graph.len, holder->graph.data);
  if (!graph)
    arena_fail(a, TS_ERROR_FORMAT, "%s: its subgraph " QUOTED " is damaged", describe_node(a, node),
               holder->name);
  return read_graph(a, graph, s->nesting + 1);
}

static void find_needs(search *s, step *st) {
  const wire_node *node = st->wire;
  if (node->n_attributes > MAX_ATTRIBUTES)
    arena_fail(s->arena, TS_ERROR_LIMIT, "%s: it has %zu attributes, and the limit is %d",
               describe_node(s->arena, node), node->n_attributes, MAX_ATTRIBUTES);
  s->body->bytes += (int64_t)tsonnx__node__get_packed_size(node);
  for (size_t i = 0; i < node->n_inputs; i++)
    if (*node->inputs[i])
      PUSH(s->arena, st->needs.items, st->needs.count, node->inputs[i]);
  st->graphs = NEW_ARRAY(s->arena, const body *, node->n_attributes);
  for (size_t i = 0; i < node->n_attributes; i++) {
    if (!node->attributes[i]->has_graph)
      continue;
    s->body->bytes -= (int64_t)node->attributes[i]->graph.len;
    const body *inner = st->graphs[i] = read_subgraph(s, node, node->attributes[i]);
    for (size_t j = 0; j < inner->captures.count; j++)
      PUSH(s->arena, st->needs.items, st->needs.count, inner->captures.items[j]);
  }
}

/* `reader` is null for an output. */
static void enter(search *s, const char *name, const step *reader) {
  arena *a = s->arena;
  const definition *d = body_find(s->body, name);
  if (!d && s->nesting)
    PUSH(a, s->body->captures.items, s->body->captures.count, name);
  else if (!d && reader)
    arena_fail(a, TS_ERROR_INVALID, "%s: nothing defines its input " QUOTED,
               describe_node(a, reader->wire), name);
  else if (!d)
    arena_fail(a, TS_ERROR_INVALID, "nothing defines the output " QUOTED, name);
  if (!d || !d->step || s->states[d->step - s->steps] == ORDERED)
    return;
  if (s->states[d->step - s->steps] == ON_PATH)
    arena_fail(a, TS_ERROR_INVALID, "%s: the graph has a cycle through its output " QUOTED,
               describe_node(a, d->step->wire), name);
  s->states[d->step - s->steps] = ON_PATH;
  find_needs(s, d->step);
  s->path[s->depth++] = (visit){d->step};
}

static void advance(search *s) {
  visit *top = &s->path[s->depth - 1];
  if (top->next_need < top->step->needs.count) {
    enter(s, top->step->needs.items[top->next_need++], top->step);
    return;
  }
  s->states[top->step - s->steps] = ORDERED;
  *s->next_in_order++ = top->step;
  s->depth--;
}

static int64_t name_bytes(name_list names) {
  size_t bytes = 0;
  for (size_t i = 0; i < names.count; i++)
    bytes += sizeof *names.items + strlen(names.items[i]);
  return (int64_t)bytes;
}

static body *complete(arena *a, body begun, wire_node *const *nodes, size_t count, int nesting) {
  body *b = COPY_ARRAY(a, body, &begun, 1);
  b->bytes = name_bytes(b->inputs) + name_bytes(b->outputs);
  step *steps = NEW_ARRAY(a, step, count);
  for (size_t i = 0; i < count; i++)
    steps[i] = (step){nodes[i], .position = (int64_t)i};
  define_names(a, b, steps, count);
  b->order = NEW_ARRAY(a, const step *, count + 1);
  search s = {a,
              b,
              nesting,
              steps,
              NEW_ARRAY(a, visit_state, count),
              NEW_ARRAY(a, visit, count),
              .next_in_order = b->order};
  for (size_t i = 0; i < b->outputs.count; i++)
    for (enter(&s, b->outputs.items[i], NULL); s.depth;)
      advance(&s);
  return b;
}

/* ---- Graphs and functions ---- */

static name_list port_names(arena *a, wire_port *const *ports, size_t count) {
  name_list names = {NEW_ARRAY(a, const char *, count), count};
  for (size_t i = 0; i < count; i++)
    names.items[i] = ports[i]->name;
  return names;
}

static const body *read_graph(arena *a, const wire_graph *graph, int nesting) {
  if (graph->n_sparse_initializers)
    arena_fail(a, TS_ERROR_UNSUPPORTED, "sparse initializers are not supported; save them dense");
  body begun = {.inputs = port_names(a, graph->inputs, graph->n_inputs),
                .outputs = port_names(a, graph->outputs, graph->n_outputs)};
  for (size_t i = 0; i < graph->n_initializers; i++)
    PUSH(a, begun.definitions, begun.count,
         (definition){graph->initializers[i]->name, graph->initializers[i]});
  body *b = complete(a, begun, graph->nodes, graph->n_nodes, nesting);
  for (size_t i = 0; i < graph->n_hints; i++) {
    definition *d = body_find(b, graph->hints[i]->name);
    if (d)
      d->hint = graph->hints[i];
  }
  return b;
}

const body *body_of_graph(arena *a, const wire_graph *graph) { return read_graph(a, graph, 0); }

const body *body_of_function(arena *a, const wire_function *function) {
  if (function->n_defaults > MAX_ATTRIBUTES)
    arena_fail(a, TS_ERROR_LIMIT, "the function " QUOTED " has %zu attributes, and the limit is %d",
               function->name, function->n_defaults, MAX_ATTRIBUTES);
  body begun = {.inputs = {(const char **)function->inputs, function->n_inputs},
                .outputs = {(const char **)function->outputs, function->n_outputs}};
  return complete(a, begun, function->nodes, function->n_nodes, 0);
}
