/* Makes a menu item of a µGraph. */
#include "superopt/offering.h"

#include "superopt/emit.h"

const planned_kernel *offering_piece(const offering *o, const piece *p) {
  planned_kernel cut = cut_piece(o->arena, o->cutter, p);
  return COPY_ARRAY(o->arena, planned_kernel, &cut, 1);
}

typedef struct folded_node {
  const kernel_graph *graph;
  const program *base;
  int node;
} folded_node;

static const void *compute_folded(arena *a, const void *data) {
  const folded_node *f = data;
  return fold_node(a, f->graph, f->base, f->node);
}

/* The number in the whole of a constant that the µGraph folds. */
static int add_folded(offering *o, menu_item *item, tensor *slot, folded_node folded) {
  int number = draft_add_tensor(o->menu->draft, *slot);
  PUSH(
      o->arena, item->late, item->late_count,
      (late_constant){number, slot, compute_folded, COPY_ARRAY(o->arena, folded_node, &folded, 1)});
  return number;
}

static void emit_item(offering *o, menu_item *item, const planned_kernel *cut,
                      const micrograph *m) {
  arena *a = o->arena;
  emission e = emit_micrograph(a, m, cut->program, &m->graph.names->dims, true);
  bool *exported = NEW_ARRAY(a, bool, e.draft->program.tensor_count);
  exported[e.draft->program.outputs[0]] = true;
  item->kernel = draft_excerpt(e.draft, e.draft->stages, e.draft->program.stage_count, exported);
  const program *p = item->kernel.program;
  int *tensors = COPY_ARRAY(a, int, item->kernel.tensors, p->tensor_count);
  for (int t = 0; t < p->tensor_count; t++) {
    int origin = tensors[t], node = 0;
    while (node < m->graph.count && (m->levels[node] != LEVEL_FOLDED || e.tensors[node] != origin))
      node++;
    tensors[t] = node < m->graph.count ? add_folded(o, item, (tensor *)&p->tensors[t],
                                                    (folded_node){&m->graph, cut->program, node})
                 : origin < cut->program->tensor_count ? cut->tensors[origin]
                                                       : cut->tensors[cut->program->outputs[0]];
  }
  item->kernel.tensors = tensors;
  item->kernel.name = cut->name;
  item->kernel.replaces = cut;
}

void offering_add(offering *o, const piece *p, const planned_kernel *cut, const discovered *d) {
  const menu_item *sink = &o->menu->items[p->items[0]];
  menu_item item = {.segment = sink->segment, sink->rank};
  emit_item(o, &item, cut, &d->micrograph);
  writer notes = {.arena = o->arena};
  write_format(&notes, RECIPE_LINE "%s\n", program_hash(cut->program), d->recipe);
  describe_micrograph(&notes, &d->micrograph, cut->program);
  item.discovery = notes.data;
  menu_item_link(o->arena, o->menu->whole, &item);
  PUSH(o->arena, o->items, o->count, item);
}
