/* The parts of a kernel graph that are all algebra. Whatever a function or a maximum reads, and
 * each divisor, is a goal of its own, since nothing can move across those. */
#pragma once

#include "superopt/kernel_graph.h"

enum { MAX_ATOMS = 9, MAX_STEPS = 8, MAX_PLACES = MAX_ATOMS + MAX_STEPS };

/* An operator. Its operands are places: first the atoms of the cone, then the earlier steps. */
typedef struct route_step {
  uint8_t kind, left, right; /* a sum has its operand on both sides */
  uint16_t over;
} route_step;

/* One way from the atoms to the goal, which its last step gives. */
typedef struct route {
  int count;
  route_step steps[MAX_STEPS];
} route;

typedef struct route_list {
  route *items;
  int count;
} route_list;

typedef struct cone {
  int goal; /* this and the atoms are nodes of the graph */
  int atom_count, atoms[MAX_ATOMS];
  dim_set dims[MAX_PLACES]; /* of the places of the written route */
  route written;
} cone;

typedef struct cone_list {
  cone *items;
  int count;
} cone_list;

/* Those that have a sum and another step, and are within the limits. The output's comes first. */
cone_list find_cones(arena *a, const kernel_graph *g);

static inline dim_set cone_dims(const cone *c) {
  return c->dims[c->atom_count + c->written.count - 1];
}
static inline dim_set step_dims(route_step s, const dim_set *dims) {
  return (dims[s.left] | dims[s.right]) & ~(dim_set)s.over;
}

/* The graph in which each cone takes its chosen route. */
void graft_routes(const kernel_graph *written, cone_list cones, const route *const *chosen,
                  kernel_graph *result);

/* ---- route_text.c ---- */

/* All that a search depends on, which leaves out the extents. */
const char *cone_text(arena *a, const cone *c);
/* Each route ends in a semicolon. */
void write_route(writer *w, const route *r);
/* Takes a route off the text. Gives false unless it is one that suits the cone's dims. */
bool read_route(const char **text, const cone *c, route *r);
