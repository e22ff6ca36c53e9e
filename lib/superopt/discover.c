/* Gathers the routes of each cone, and chooses among them and the maps for each form. */
#include "superopt/discover.h"

#include "base/clock.h"
#include "records/routes.h"
#include "superopt/check.h"

#include <math.h>
#include <string.h>

/* A route must gain, since it also changes the rounding. */
static const double BETTER_ROUTE = 0.9999;
/* The estimates cannot tell times apart that differ by less. */
static const double MARGIN = 1.05;

/* ---- Routes ---- */

/* Text that does not suit the cone is searched for again. */
static bool load_routes(arena *a, const cone *c, const char *text, route_list *routes) {
  route r;
  while (text && *text && routes->count < MOST_ROUTES && read_route(&text, c, &r))
    PUSH(a, routes->items, routes->count, r);
  return text && !*text;
}

typedef struct storing {
  database *database;
  const char *structure;
  route_list routes;
} storing;

static void store_routes(arena *a, void *data) {
  const storing *s = data;
  writer text = {.arena = a};
  for (int i = 0; i < s->routes.count; i++)
    write_route(&text, &s->routes.items[i]);
  routes_add(a, s->database, s->structure, text.size ? text.data : "");
}

static route_list routes_of(arena *a, const cone *c, const discoverer *d, discoveries *tally) {
  const char *structure = cone_text(a, c);
  route_list stored = {0};
  if (d->database && load_routes(a, c, routes_find(a, d->database, structure), &stored)) {
    tally->stored_routes += stored.count;
    return stored;
  }
  generation found = generate_routes(a, c, &d->generator);
  tally->prefixes += found.prefixes;
  tally->is_complete &= found.is_complete;
  ts_error error = {0};
  if (d->database && found.is_complete && !tally->why_unstored &&
      arena_try_apart(store_routes, &(storing){d->database, structure, found.routes}, &error))
    tally->why_unstored = arena_format(a, "%s", error.message);
  return found.routes;
}

/* The verifier rounds what two numbers give, and would then find no proof. */
static bool joins_numbers(const kernel_graph *g, const cone *c, const route *r) {
  uint32_t numbers = 0;
  for (int i = 0; i < c->atom_count; i++) {
    const expr *form = g->nodes[c->atoms[i]].form;
    numbers |= (uint32_t)(form && form->op == OP_CONSTANT) << i;
  }
  for (const route_step *s = r->steps; s < r->steps + r->count; s++)
    if (numbers >> s->left & numbers >> s->right & 1)
      return true;
  return false;
}

/* ---- Choosing ---- */

typedef struct chooser {
  const kernel_graph *written;
  const target *target;
  cone_list cones;
  const route_list *routes;
  const route *chosen[MAX_NODES];
  discovered best;
} chooser;

static chooser *chooser_create(arena *a, const kernel_graph *written, graph_form form) {
  chooser *c = NEW(a, chooser);
  *c = (chooser){written, .cones = find_cones(a, written), .best = {{.form = form}, INFINITY}};
  for (int i = 0; i < c->cones.count; i++)
    c->chosen[i] = &c->cones.items[i].written;
  return c;
}

/* Whether the chosen routes, under any of the maps, gave a new best. */
static bool try_maps(chooser *c) {
  const naming *names = c->written->names;
  micrograph m;
  graft_routes(c->written, c->cones, c->chosen, &m.graph);
  m.form = c->best.micrograph.form;
  int maps = m.form == FORM_KERNELS ? 1 : 2 * (names->dims.rank - names->output_rank);
  bool gained = false;
  for (int map = 0; map < maps; map++) {
    m.loop = names->output_rank + map / 2;
    m.recomputes = map % 2;
    double cycles = place_nodes(&m) ? micrograph_cycles(&m, c->target) : INFINITY;
    if (cycles < BETTER_ROUTE * c->best.cycles) {
      c->best = (discovered){m, cycles};
      gained = true;
    }
  }
  return gained;
}

/* One cone at a time, until none gains. */
static void choose_routes(chooser *c) {
  for (int i = 0, settled = 0; settled < c->cones.count; i = (i + 1) % c->cones.count) {
    const route *first = c->chosen[i], *best = first;
    for (int r = 0; r < c->routes[i].count; r++) {
      c->chosen[i] = &c->routes[i].items[r];
      if (!joins_numbers(c->written, &c->cones.items[i], c->chosen[i]) && try_maps(c))
        best = c->chosen[i];
    }
    c->chosen[i] = best;
    settled = best == first ? settled + 1 : 1;
  }
}

static const discovered *finish(arena *a, const chooser *c, uint64_t seed) {
  discovered *found = COPY_ARRAY(a, discovered, &c->best, 1);
  const micrograph *m = &found->micrograph;
  writer recipe = {.arena = a};
  write_format(&recipe, "%d%d%d ", m->form, m->form == FORM_KERNELS ? 0 : m->loop, m->recomputes);
  for (int i = 0; i < c->cones.count; i++)
    write_route(&recipe, c->chosen[i]);
  found->recipe = recipe.data;
  found->fault = micrograph_fault(a, m, seed);
  return found;
}

static int count_heavy(const kernel_graph *g) {
  int count = 0;
  for (int n = 0; n < g->count; n++)
    count += g->nodes[n].is_heavy;
  return count;
}

/* A kernel graph must differ clearly from the written one. A loop gets the benefit of the doubt. */
static bool is_promising(const chooser *c, const discoveries *so_far) {
  const micrograph *m = &c->best.micrograph;
  const discovered *plain = so_far->best[FORM_KERNELS];
  if (m->form != FORM_KERNELS)
    return c->best.cycles < MARGIN * (plain ? plain->cycles : so_far->written_cycles);
  return MARGIN * c->best.cycles < so_far->written_cycles ||
         count_heavy(&m->graph) < count_heavy(c->written);
}

discoveries discover(arena *a, const kernel_graph *written, const discoverer *d) {
  double began = clock_seconds();
  arena *scratch = arena_child(a);
  discoveries result = {.is_complete = true};
  cone_list cones = find_cones(scratch, written);
  route_list *routes = NEW_ARRAY(scratch, route_list, cones.count);
  for (int i = 0; i < cones.count; i++) {
    routes[i] = routes_of(scratch, &cones.items[i], d, &result);
    result.routes += routes[i].count;
  }
  for (graph_form form = 0; form < FORM_COUNT; form++) {
    chooser *c = chooser_create(scratch, written, form);
    c->target = d->target;
    c->routes = routes;
    try_maps(c);
    if (form == FORM_KERNELS)
      result.written_cycles = c->best.cycles;
    choose_routes(c);
    if (is_promising(c, &result))
      result.best[form] = finish(a, c, d->seed);
  }
  arena_release(scratch);
  result.seconds = clock_seconds() - began;
  return result;
}

const discovered *follow_recipe(arena *a, const kernel_graph *written, const char *recipe) {
  enum { FORM, LOOP, RECOMPUTES, DIGITS };
  if (strspn(recipe, "0123456789") != DIGITS || recipe[DIGITS] != ' ')
    return NULL;
  chooser *c = chooser_create(a, written, recipe[FORM] - '0');
  micrograph *m = &c->best.micrograph;
  m->loop = recipe[LOOP] - '0';
  m->recomputes = recipe[RECOMPUTES] != '0';
  route *routes = NEW_ARRAY(a, route, c->cones.count);
  recipe += DIGITS + 1;
  for (int i = 0; i < c->cones.count; i++) {
    c->chosen[i] = &routes[i];
    if (!read_route(&recipe, &c->cones.items[i], &routes[i]))
      return NULL;
  }
  graft_routes(written, c->cones, c->chosen, &m->graph);
  bool is_map =
      m->form == FORM_KERNELS || (m->form < FORM_COUNT && m->loop >= written->names->output_rank);
  return is_map && place_nodes(m) ? finish(a, c, 0) : NULL;
}
