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
  int d = load_dimension(load, axis);
  return d >= 0 && p->tensors[load->id].shape.extents[d] == stage_axis_extent(s, axis) ? d : -1;
}

int common_axis(const program *p, const stage *s, const expr *x, const expr *y) {
  int best = -1;
  for (int axis = s->space.rank; axis < stage_axis_count(s); axis++)
    if (stage_axis_extent(s, axis) >= (best < 0 ? 2 : stage_axis_extent(s, best)) &&
        dimension_along(p, s, x, axis) >= 0 && dimension_along(p, s, y, axis) >= 0)
      best = axis;
  return best;
}

unsigned sliding_axes(arena *a, const stage *s) {
  load_list loads = stage_loads(a, s);
  unsigned axes = 0;
  for (int i = 0; i < loads.count; i++)
    for (int d = 0; d < loads.items[i]->count; d++) {
      const expr *index = loads.items[i]->args[d];
      for (int axis = 0; axis < s->space.rank && index->last_variable >= s->space.rank; axis++)
        axes |= (unsigned)expr_uses(index, axis) << axis;
    }
  return axes;
}

bool load_is_plain(const expr *load) {
  for (int d = 0; d < load->count; d++)
    if (load->args[d]->count)
      return false;
  return true;
}

const expr *formula_of_load(arena *a, const program *p, const tensor_links *links,
                            const expr *load) {
  enum { MAX_NODES = 96 };
  const stage *s = links[load->id].producer < 0 ? NULL : &p->stages[links[load->id].producer];
  return s && !s->combiner && s->values[0]->size + load->size <= MAX_NODES
             ? expr_substitute(a, s->values[0], load->count, load->args)
             : NULL;
}

const bool *find_fixed(arena *a, const program *p) {
  bool *fixed = NEW_ARRAY(a, bool, p->tensor_count);
  for (int t = 0; t < p->tensor_count; t++)
    fixed[t] = p->tensors[t].role != ROLE_INPUT;
  for (const stage *s = p->stages; s < p->stages + p->stage_count; s++) {
    load_list loads = stage_loads(a, s);
    for (int i = 0; i < loads.count; i++)
      for (int r = 0; r < s->width; r++)
        fixed[s->results[r]] &= fixed[loads.items[i]->id];
  }
  return fixed;
}
