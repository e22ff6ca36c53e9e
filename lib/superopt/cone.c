/* Cuts the cones out of a kernel graph, and puts other routes in their place. */
#include "superopt/cone.h"

static node_set find_goals(const kernel_graph *g) {
  node_set goals = node_bit(g->count - 1);
  for (const graph_node *n = g->nodes; n < g->nodes + g->count; n++)
    for (int i = 0; i < n->count; i++)
      if (!kind_is_algebra(n->kind) || (n->kind == NODE_DIV && i == 1))
        goals |= node_bit(n->operands[i]);
  return goals;
}

static bool cut_cone(const kernel_graph *g, node_set goals, int goal, cone *c) {
  node_set reached = node_bit(goal), inner = 0;
  dim_set summed = 0;
  for (int n = goal; n >= 0; n--) {
    const graph_node *own = &g->nodes[n];
    if (!(reached & node_bit(n)) || !kind_is_algebra(own->kind) ||
        (n != goal && goals & node_bit(n)))
      continue;
    inner |= node_bit(n);
    summed |= own->over;
    reached |= node_bit(own->operands[0]) | node_bit(own->operands[own->count - 1]);
  }
  int steps = __builtin_popcountll(inner), atoms = __builtin_popcountll(reached) - steps;
  if (!summed || steps < 2 || steps > MAX_STEPS || atoms > MAX_ATOMS)
    return false;
  *c = (cone){goal};
  uint8_t places[MAX_NODES] = {0};
  for (int n = 0; n <= goal; n++) {
    const graph_node *own = &g->nodes[n];
    if (!(reached & node_bit(n)))
      continue;
    places[n] = (uint8_t)(inner & node_bit(n) ? atoms + c->written.count : c->atom_count);
    c->dims[places[n]] = own->dims;
    if (inner & node_bit(n))
      c->written.steps[c->written.count++] =
          (route_step){(uint8_t)own->kind, places[own->operands[0]],
                       places[own->operands[own->count - 1]], (uint16_t)own->over};
    else
      c->atoms[c->atom_count++] = n;
  }
  return true;
}

cone_list find_cones(arena *a, const kernel_graph *g) {
  node_set goals = find_goals(g);
  cone_list found = {0};
  cone c;
  for (int n = g->count - 1; n >= 0; n--)
    if (goals & node_bit(n) && cut_cone(g, goals, n, &c))
      PUSH(a, found.items, found.count, c);
  return found;
}

typedef struct grafting {
  const kernel_graph *written;
  cone_list cones;
  const route *const *chosen;
  kernel_graph *result;
  int copies[MAX_NODES]; /* of the written nodes, plus 1 */
} grafting;

static int graft_node(grafting *g, int node);

static int graft_route(grafting *g, const cone *c, const route *r) {
  int nodes[MAX_PLACES], count = 0;
  for (; count < c->atom_count; count++)
    nodes[count] = graft_node(g, c->atoms[count]);
  int last = 0;
  for (const route_step *s = r->steps; s < r->steps + r->count; s++)
    last = nodes[count++] = graph_add(g->result, (graph_node){s->kind,
                                                              s->kind == NODE_SUM ? 1 : 2,
                                                              {nodes[s->left], nodes[s->right]},
                                                              s->over});
  return last;
}

static int graft_node(grafting *g, int node) {
  for (int i = 0; i < g->cones.count && !g->copies[node]; i++)
    if (g->cones.items[i].goal == node)
      g->copies[node] = 1 + graft_route(g, &g->cones.items[i], g->chosen[i]);
  if (!g->copies[node]) {
    graph_node copy = g->written->nodes[node];
    for (int i = 0; i < copy.count; i++)
      copy.operands[i] = graft_node(g, copy.operands[i]);
    g->copies[node] = 1 + graph_add(g->result, copy);
  }
  return g->copies[node] - 1;
}

void graft_routes(const kernel_graph *written, cone_list cones, const route *const *chosen,
                  kernel_graph *result) {
  result->names = written->names;
  result->count = 0;
  result->overflowed = false;
  graft_node(&(grafting){written, cones, chosen, result}, written->count - 1);
}
