/* Writes and reads problems of covering, and judges their answers. */
#include "measure/cover.h"

#include <math.h>

enum { LEAST_ITEM_BYTES = 20 };

static void write_goods(writer *w, const int *goods, int count) {
  write_u32(w, (uint32_t)count);
  for (int i = 0; i < count; i++)
    write_u32(w, (uint32_t)goods[i]);
}

void cover_write(writer *w, const cover_problem *p) {
  write_u32(w, (uint32_t)p->good_count);
  for (int i = 0; i < p->good_count; i++)
    write_u32(w, p->goals[i]);
  write_u32(w, (uint32_t)p->item_count);
  for (const cover_item *item = p->items; item < p->items + p->item_count; item++) {
    write_f64(w, item->cost);
    write_u32(w, item->in_start);
    write_goods(w, item->makes, item->make_count);
    write_goods(w, item->needs, item->need_count);
  }
}

static int *read_goods(reader *r, const cover_problem *p, int *count) {
  *count = read_count(r, sizeof(uint32_t));
  int *goods = NEW_ARRAY(r->arena, int, *count);
  for (int i = 0; i < *count; i++) {
    uint32_t good = read_u32(r);
    if (good >= (uint32_t)p->good_count)
      arena_fail(r->arena, TS_ERROR_FORMAT, "the %s names a good that is not there", r->what);
    goods[i] = (int)good;
  }
  return goods;
}

cover_problem cover_read(reader *r) {
  cover_problem p = {.good_count = read_count(r, sizeof(uint32_t))};
  p.goals = NEW_ARRAY(r->arena, bool, p.good_count);
  for (int i = 0; i < p.good_count; i++)
    p.goals[i] = read_u32(r);
  p.item_count = read_count(r, LEAST_ITEM_BYTES);
  cover_item *items = NEW_ARRAY(r->arena, cover_item, p.item_count);
  for (cover_item *item = items; item < items + p.item_count; item++) {
    item->cost = read_f64(r);
    item->in_start = read_u32(r);
    item->makes = read_goods(r, &p, &item->make_count);
    item->needs = read_goods(r, &p, &item->need_count);
  }
  p.items = items;
  return p;
}

double cover_cost(arena *a, const cover_problem *p, const bool *chosen) {
  bool *made = NEW_ARRAY(a, bool, p->good_count),
       *wanted = COPY_ARRAY(a, bool, p->goals, p->good_count);
  double cost = 0;
  for (int i = 0; i < p->item_count; i++) {
    const cover_item *item = &p->items[i];
    if (!chosen[i])
      continue;
    cost += item->cost;
    for (int n = 0; n < item->make_count; n++)
      made[item->makes[n]] = true;
    for (int n = 0; n < item->need_count; n++)
      wanted[item->needs[n]] = true;
  }
  for (int i = 0; i < p->good_count; i++)
    if (wanted[i] && !made[i])
      return INFINITY;
  return cost;
}
