/* Makes plans of a menu's items, and finds a plan again from its traces. */
#include "base/key_set.h"
#include "base/random.h"
#include "graph/menu.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MARK "# fusion "

/* The number of a late constant depends on what else the menu has. */
static uint64_t item_hash(const menu_item *item) {
  uint64_t hash = program_hash(item->kernel.program);
  for (int i = 0; i < item->kernel.program->tensor_count; i++)
    if (!item->late_count || item->kernel.program->tensors[i].role != ROLE_CONSTANT)
      hash = mix64(hash + (uint64_t)item->kernel.tensors[i]);
  return hash;
}

static const char *item_mark(arena *a, const menu_item *item) {
  return item->is_greedy ? NULL
                         : arena_format(a, MARK "%016" PRIx64 "\n%s", item_hash(item),
                                        item->discovery ? item->discovery : "");
}

static void fill_constants(const menu *m, const menu_item *item) {
  for (const late_constant *c = item->late; c != item->late + item->late_count; c++) {
    tensor *whole = &m->draft->tensors[c->number];
    if (!whole->data)
      whole->data = c->compute(m->draft->arena, c->recipe);
    c->slot->data = whole->data;
  }
}

const plan *menu_plan(arena *a, const menu *m, const int *makers) {
  bool *launched = NEW_ARRAY(a, bool, m->count);
  for (int i = 0; i < m->whole->output_count; i++)
    launched[makers[m->whole->outputs[i]]] = true;
  for (int i = m->count - 1; i >= 0; i--)
    for (int n = 0; launched[i] && n < m->items[i].needs.count; n++) {
      int t = m->items[i].needs.items[n];
      if (makers[t] < 0)
        arena_fail(a, TS_ERROR_INVALID, "no kernel of the plan makes \"%s\"",
                   m->whole->tensors[t].name);
      launched[makers[t]] = true;
    }
  planned_kernel *kernels = NULL;
  int count = 0;
  for (int i = 0; i < m->count; i++) {
    if (!launched[i])
      continue;
    fill_constants(m, &m->items[i]);
    program_validate(a, m->items[i].kernel.program);
    PUSH(a, kernels, count, m->items[i].kernel);
    kernels[count - 1].item = i;
    kernels[count - 1].mark = item_mark(a, &m->items[i]);
  }
  return COPY_ARRAY(a, plan, (&(plan){m->whole, kernels, count}), 1);
}

const plan *menu_plan_by_marks(arena *a, const menu *m, const char *const *traces, uint32_t count) {
  key_set marks = {.arena = a, .key_bytes = sizeof(uint64_t)}, offered = marks;
  for (int i = 0; i < m->count; i++)
    key_set_add(&offered, &(uint64_t){item_hash(&m->items[i])});
  for (uint32_t i = 0; i < count; i++) {
    const char *mark = traces[i] ? strstr(traces[i], MARK) : NULL;
    if (!mark)
      continue;
    uint64_t hash = strtoull(mark + strlen(MARK), NULL, 16);
    if (key_set_find(&offered, &hash) < 0)
      arena_fail(a, TS_ERROR_INVALID,
                 "trace %u is for a fused kernel that the program does not have here; it comes "
                 "from another program, other options or another release, so tune again",
                 i);
    key_set_add(&marks, &hash);
  }
  int *makers = COPY_ARRAY(a, int, m->greedy_makers, m->whole->tensor_count);
  for (int i = 0; i < m->count; i++)
    for (int n = 0; n < m->items[i].makes.count; n++)
      if (key_set_find(&marks, &(uint64_t){item_hash(&m->items[i])}) >= 0)
        makers[m->items[i].makes.items[n]] = i;
  return menu_plan(a, m, makers);
}
