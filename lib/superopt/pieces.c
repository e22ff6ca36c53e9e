/* Grows pieces backwards from a kernel with a product, for as long as they can be lifted. */
#include "superopt/pieces.h"

#include "graph/links.h"
#include "graph/weighted_sum.h"
#include "superopt/kernel_graph.h"

#include <stdlib.h>

enum { MOST_PRODUCTS = 4, MOST_REFUSALS = 8 };

struct cutter {
  arena *arena;
  const menu *menu;
  const tensor_links *links;
  int *readers; /* of each tensor, the greedy items */
  bool *exported;
};

cutter *cutter_create(arena *a, const menu *m) {
  int tensors = m->whole->tensor_count;
  cutter c = {a, m, link_tensors(a, m->whole), NEW_ARRAY(a, int, tensors),
              NEW_ARRAY(a, bool, tensors)};
  for (const menu_item *item = m->items; item != m->items + m->count; item++)
    for (int i = 0; item->is_greedy && i < item->needs.count; i++)
      c.readers[item->needs.items[i]]++;
  return COPY_ARRAY(a, cutter, &c, 1);
}

static int ascending(const void *x, const void *y) { return *(const int *)x - *(const int *)y; }

planned_kernel cut_piece(arena *a, const cutter *c, const piece *p) {
  int *positions = NULL, count = 0;
  for (int i = 0; i < p->count; i++) {
    const planned_kernel *k = &c->menu->items[p->items[i]].kernel;
    for (int s = 0; s < k->program->stage_count; s++)
      PUSH(a, positions, count, c->links[k->tensors[k->program->stages[s].results[0]]].producer);
  }
  if (count)
    qsort(positions, (size_t)count, sizeof *positions, ascending);
  stage *stages = NEW_ARRAY(a, stage, count);
  for (int i = 0; i < count; i++)
    stages[i] = c->menu->whole->stages[positions[i]];
  draft whole = *c->menu->draft;
  whole.arena = a;
  const menu_item *sink = &c->menu->items[p->items[0]];
  c->exported[sink->makes.items[0]] = true;
  planned_kernel cut = draft_excerpt(&whole, stages, count, c->exported);
  c->exported[sink->makes.items[0]] = false;
  cut.name = sink->kernel.name;
  return cut;
}

typedef struct growth {
  const cutter *cutter;
  piece piece;
  int refused[MOST_REFUSALS], refusals;
} growth;

static void lift_piece(arena *a, void *data) {
  const growth *g = data;
  lift_program(a, cut_piece(a, g->cutter, &g->piece).program);
}

static bool try_join(growth *g, int item) {
  ts_error error = {0};
  g->piece.items[g->piece.count++] = item;
  ts_status status = arena_try_apart(lift_piece, g, &error);
  if (status == TS_ERROR_MEMORY)
    arena_raise(g->cutter->arena, &error);
  if (status != TS_OK) {
    g->piece.count--;
    g->refused[g->refusals++] = item;
  }
  return status == TS_OK;
}

static bool is_among(int item, const int *items, int count) {
  while (count && items[count - 1] != item)
    count--;
  return count;
}

static bool has_product(const menu_item *item) {
  for (int s = 0; s < item->kernel.program->stage_count; s++)
    if (stage_contracts(&item->kernel.program->stages[s]))
      return true;
  return false;
}

/* Whether only the piece reads the tensor, and its maker has not been tried. */
static bool may_join(const growth *g, int t) {
  const menu *m = g->cutter->menu;
  int maker = m->greedy_makers[t], readers = 0;
  for (int i = 0; i < g->piece.count; i++) {
    const tensor_numbers *needs = &m->items[g->piece.items[i]].needs;
    readers += is_among(t, needs->items, needs->count);
  }
  return readers == g->cutter->readers[t] && !m->goals[t] &&
         !is_among(maker, g->piece.items, g->piece.count) &&
         !is_among(maker, g->refused, g->refusals);
}

/* The maker of the largest tensor that may join, with or without a product; or -1. */
static int next_kernel(const growth *g, bool with_product) {
  const menu *m = g->cutter->menu;
  int best = -1;
  int64_t largest = 0;
  for (int i = 0; g->piece.count < MAX_PIECE_KERNELS && i < g->piece.count; i++) {
    const tensor_numbers *needs = &m->items[g->piece.items[i]].needs;
    for (const int *t = needs->items; t != needs->items + needs->count; t++) {
      int64_t bytes = tensor_bytes(&m->whole->tensors[*t]);
      if (bytes > largest && has_product(&m->items[m->greedy_makers[*t]]) == with_product &&
          may_join(g, *t)) {
        best = m->greedy_makers[*t];
        largest = bytes;
      }
    }
  }
  return g->refusals < MOST_REFUSALS ? best : -1;
}

static bool join_next(growth *g, bool with_product) {
  int next;
  while ((next = next_kernel(g, with_product)) >= 0 && !try_join(g, next))
    ;
  return next >= 0;
}

int grow_pieces(cutter *c, int sink, piece pieces[MAX_PIECE_KERNELS]) {
  const menu_item *item = &c->menu->items[sink];
  growth g = {c};
  if (!item->is_greedy || !has_product(item) || !try_join(&g, sink))
    return 0;
  int count = 0, products = 0;
  do {
    while (join_next(&g, false))
      ;
    if (g.piece.count > 1)
      pieces[count++] = g.piece;
  } while (++products < MOST_PRODUCTS && join_next(&g, true));
  return count;
}
