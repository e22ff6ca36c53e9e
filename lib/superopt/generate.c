/* Enumerates operators depth first, each graph in just one order, and tests the finished graphs on
 * tensors whose every extent is 2. Each first step is a ticket that one thread takes. */
#include "superopt/generate.h"

#include "base/clock.h"
#include "base/integer.h"
#include "superopt/abstract.h"
#include "superopt/field.h"

#include <stdatomic.h>
#include <string.h>

/* A written route of up to this many steps may grow by one, as when a product is multiplied out. */
enum { LONGEST_TO_GROW = 5, PREFIXES_PER_LOOK = 1 << 8 };

typedef struct search {
  const cone *cone;
  const generator_options *options;
  int most_steps, most_dims;
  dim_set summed;
  abstraction goal;
  uint32_t wanted[1 << MAX_DIMS];
  route_list tickets, *found; /* the second has a list for each ticket */
  atomic_int next_ticket;
  atomic_bool is_late;
} search;

typedef struct walker {
  arena arena;
  search *search;
  route_list *found;
  bool lists_tickets;
  route route;
  dim_set dims[MAX_PLACES];
  abstraction abstractions[MAX_PLACES];
  /* An element's offset has a bit for each dim. Only the first places have theirs yet. */
  uint32_t values[MAX_PLACES][1 << MAX_DIMS];
  int evaluated;
  uint64_t prefixes;
  ts_error error;
} walker;

/* ---- Values ---- */

/* This power stands for 1 / x: it has all its laws but that it cancels x. */
static uint64_t mock_inverse(uint64_t x) {
  uint64_t power = x;
  for (int i = 0; i < 5; i++)
    power = power * power % FIELD_P;
  return power * x % FIELD_P;
}

static uint64_t element_at(const walker *w, route_step s, dim_set at) {
  uint64_t total = 0;
  dim_set term = 0;
  do {
    uint64_t x = w->values[s.left][(at | term) & w->dims[s.left]],
             y = w->values[s.right][(at | term) & w->dims[s.right]];
    total += s.kind == NODE_SUM   ? x
             : s.kind == NODE_ADD ? x + y
                                  : x * (s.kind == NODE_DIV ? mock_inverse(y) : y) % FIELD_P;
  } while ((term = (term - s.over) & s.over));
  return total % FIELD_P;
}

static void evaluate(walker *w, int places) {
  for (; w->evaluated < places; w->evaluated++) {
    route_step s = w->route.steps[w->evaluated - w->search->cone->atom_count];
    dim_set dims = w->dims[w->evaluated], at = 0;
    do
      w->values[w->evaluated][at] = (uint32_t)element_at(w, s, at);
    while ((at = (at - dims) & dims));
  }
}

static bool gives_goal(walker *w, route_step last, int place) {
  evaluate(w, place);
  dim_set dims = w->dims[place], at = 0;
  do
    if (element_at(w, last, at) != w->search->wanted[at])
      return false;
  while ((at = (at - dims) & dims));
  return true;
}

/* ---- The walk ---- */

static void extend(walker *w, uint32_t unread);

/* The larger operand counts first. By the other order, no step could read an atom after the steps
 * that it follows, and graphs would be lost. */
static uint64_t rank_of(route_step s) {
  return (uint64_t)max64(s.left, s.right) << 40 | (uint64_t)min64(s.left, s.right) << 32 |
         (uint64_t)(s.left > s.right) << 24 | (uint64_t)s.kind << 16 | s.over;
}

/* `unread` has the places that a finished route must still read. A step joins at most two. */
static void try_step(walker *w, route_step s, uint32_t unread) {
  search *all = w->search;
  const cone *c = all->cone;
  int count = w->route.count, place = c->atom_count + count;
  dim_set dims = w->dims[place] = step_dims(s, w->dims);
  unread &= ~(1U << s.left | 1U << s.right);
  if (__builtin_popcount(unread) >= all->most_steps - count || dim_count(dims) > all->most_dims ||
      (count && rank_of(s) <= rank_of(w->route.steps[count - 1])))
    return;
  if (!all->options->exhaustive && (!abstract_step(s, w->abstractions, &w->abstractions[place]) ||
                                    !may_lead_to(c, &all->goal, &w->abstractions[place], dims)))
    return;
  w->evaluated = (int)min64(w->evaluated, place);
  w->route.steps[w->route.count++] = s;
  if (w->lists_tickets || (!unread && dims == cone_dims(c) && gives_goal(w, s, place))) {
    if (w->lists_tickets || w->found->count < MOST_ROUTES)
      PUSH(&w->arena, w->found->items, w->found->count, w->route);
  } else if (w->route.count < all->most_steps) {
    extend(w, unread | 1U << place);
  }
  w->route.count--;
}

/* A sum of a product or of a sum is one step, and is not listed again as two. */
static bool may_sum(const walker *w, int place) {
  int step = place - w->search->cone->atom_count;
  return step < 0 || w->route.steps[step].kind == NODE_ADD || w->route.steps[step].kind == NODE_DIV;
}

static void try_pair(walker *w, uint8_t low, uint8_t high, uint32_t unread) {
  dim_set shared = w->dims[low] & w->dims[high] & w->search->summed;
  for (dim_set over = shared; over; over = (over - 1) & shared) {
    try_step(w, (route_step){NODE_PRODUCT, low, high, (uint16_t)over}, unread);
    if (low == high && may_sum(w, high))
      try_step(w, (route_step){NODE_SUM, high, high, (uint16_t)over}, unread);
  }
  for (int kind = NODE_ADD; kind <= NODE_DIV; kind++)
    try_step(w, (route_step){(uint8_t)kind, low, high}, unread);
  if (low != high)
    try_step(w, (route_step){NODE_DIV, high, low}, unread);
}

static void extend(walker *w, uint32_t unread) {
  search *all = w->search;
  if (++w->prefixes % PREFIXES_PER_LOOK == 0 && clock_seconds() > all->options->deadline)
    all->is_late = true;
  int count = w->route.count, spare = all->most_steps - count - __builtin_popcount(unread);
  route_step last = count ? w->route.steps[count - 1] : (route_step){0};
  for (int high = (int)max64(last.left, last.right);
       high < all->cone->atom_count + count && !all->is_late; high++)
    for (int low = 0; low <= high; low++)
      if (spare + __builtin_popcount(unread & (1U << low | 1U << high)) > 0)
        try_pair(w, (uint8_t)low, (uint8_t)high, unread);
}

/* That nothing cancels, so that every atom must be read, is part of the pruning. */
static uint32_t first_unread(const search *all) {
  return all->options->exhaustive ? 0 : (1U << all->cone->atom_count) - 1;
}

static void take_tickets(arena *a, void *data) {
  (void)a;
  walker *w = data;
  search *all = w->search;
  for (int ticket; (ticket = all->next_ticket++) < all->tickets.count;) {
    w->found = &all->found[ticket];
    try_step(w, all->tickets.items[ticket].steps[0], first_unread(all));
  }
}

static void run_walker(void *walkers, uint32_t index) {
  walker *w = ((walker **)walkers)[index];
  arena_try(&w->arena, take_tickets, w, &w->error);
}

/* ---- Setting out ---- */

static void release_walker(void *w) { arena_release(&((walker *)w)->arena); }

static walker *walker_create(arena *a, search *all) {
  walker *w = NEW(a, walker);
  arena_defer(a, release_walker, w);
  w->search = all;
  w->evaluated = all->cone->atom_count;
  memcpy(w->dims, all->cone->dims, sizeof w->dims);
  random_state random = {0};
  for (int atom = 0; atom < all->cone->atom_count; atom++) {
    w->abstractions[atom] = abstract_atom(atom);
    for (dim_set at = 0; at <= w->dims[atom]; at++)
      w->values[atom][at] = (uint32_t)random_below(&random, FIELD_P);
  }
  return w;
}

/* No tensor of a route has more dims than the written one's largest, whatever the extents. */
static bool study_goal(search *all, walker *w) {
  const cone *c = all->cone;
  int places = c->atom_count + c->written.count;
  all->most_steps = c->written.count + (c->written.count <= LONGEST_TO_GROW);
  for (int place = 0; place < places; place++)
    all->most_dims = (int)max64(all->most_dims, dim_count(c->dims[place]));
  for (int i = 0; i < c->written.count; i++) {
    all->summed |= c->written.steps[i].over;
    if (!abstract_step(c->written.steps[i], w->abstractions, &w->abstractions[c->atom_count + i]))
      return false;
  }
  all->goal = w->abstractions[places - 1];
  w->route = c->written;
  evaluate(w, places);
  memcpy(all->wanted, w->values[places - 1], sizeof all->wanted);
  return true;
}

static void list_tickets(arena *a, void *data) {
  (void)a;
  walker *w = data;
  w->found = &w->search->tickets;
  w->lists_tickets = true;
  if (study_goal(w->search, w)) {
    w->route.count = 0;
    extend(w, first_unread(w->search));
  }
}

generation generate_routes(arena *a, const cone *c, const generator_options *options) {
  arena *scratch = arena_child(a);
  search all = {c, options};
  walker *first = walker_create(scratch, &all);
  if (arena_try(&first->arena, list_tickets, first, &first->error) != TS_OK)
    arena_raise(a, &first->error);
  all.found = NEW_ARRAY(scratch, route_list, all.tickets.count);
  uint32_t threads = options->executor->threads;
  walker **walkers = NEW_ARRAY(scratch, walker *, threads);
  for (uint32_t i = 0; i < threads; i++)
    walkers[i] = walker_create(scratch, &all);
  options->executor->parallel_for(options->executor->user, threads, run_walker, walkers);

  generation result = {.is_complete = !all.is_late};
  for (uint32_t i = 0; i < threads; i++) {
    if (walkers[i]->error.status != TS_OK)
      arena_raise(a, &walkers[i]->error);
    result.prefixes += walkers[i]->prefixes;
  }
  for (const route_list *list = all.found; list < all.found + all.tickets.count; list++)
    for (int i = 0; i < list->count && result.routes.count < MOST_ROUTES; i++)
      PUSH(a, result.routes.items, result.routes.count, list->items[i]);
  arena_release(scratch);
  return result;
}
