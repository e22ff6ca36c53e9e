/* Finds the edges of a program's graph. */
#include "graph/links.h"

typedef struct load_search {
  arena *arena;
  load_list found;
} load_search;

static void note_load(const expr *node, void *data) {
  load_search *search = data;
  if (node->op == OP_LOAD)
    PUSH(search->arena, search->found.items, search->found.count, node);
}

load_list stage_loads(arena *a, const stage *s) {
  load_search search = {.arena = a};
  for (int i = 0; i < s->width; i++)
    expr_visit(s->values[i], note_load, &search);
  return search.found;
}

const tensor_links *link_tensors(arena *a, const program *p) {
  tensor_links *links = NEW_ARRAY(a, tensor_links, p->tensor_count);
  for (int t = 0; t < p->tensor_count; t++)
    links[t].producer = -1;
  for (int s = 0; s < p->stage_count; s++) {
    for (int i = 0; i < p->stages[s].width; i++)
      links[p->stages[s].results[i]].producer = s;
    load_list loads = stage_loads(a, &p->stages[s]);
    for (int i = 0; i < loads.count; i++) {
      tensor_links *read = &links[loads.items[i]->id];
      if (!read->reader_count || read->readers[read->reader_count - 1] != s)
        PUSH(a, read->readers, read->reader_count, s);
    }
  }
  return links;
}

bool load_is_in_place(const expr *load, const shape *loaded, const stage *s) {
  if (!shape_equal(loaded, &s->space))
    return false;
  for (int d = 0; d < loaded->rank; d++)
    if (loaded->extents[d] != 1 && (load->args[d]->op != OP_VARIABLE || load->args[d]->id != d))
      return false;
  return true;
}

bool load_is_permuted(const expr *load, const shape *loaded, const stage *s) {
  unsigned seen = 0;
  for (int d = 0; d < loaded->rank; d++) {
    const expr *index = load->args[d];
    if (loaded->extents[d] == 1)
      continue;
    if (index->op != OP_VARIABLE || (seen >> index->id & 1) ||
        s->space.extents[index->id] != loaded->extents[d])
      return false;
    seen |= 1U << index->id;
  }
  return shape_elements(loaded) == shape_elements(&s->space);
}

int dimension_along(const program *p, const stage *s, const expr *load, int axis) {
  int found = -1;
  for (int d = 0; d < load->count; d++) {
    if (!expr_uses(load->args[d], axis))
      continue;
    if (found >= 0 || load->args[d]->op != OP_VARIABLE ||
        p->tensors[load->id].shape.extents[d] != stage_axis_extent(s, axis))
      return -1;
    found = d;
  }
  return found;
}
