/* Writes a µGraph for people, and for `inspect --graph`. */
#include "graph/draft.h"
#include "superopt/micrograph.h"

#include <inttypes.h>

static void write_dims(writer *w, dim_set dims, const shape *extents) {
  for (dim_set rest = dims; rest; rest &= rest - 1) {
    write_format(w, "%sv%d", rest == dims ? "" : ", ", __builtin_ctz(rest));
    if (extents)
      write_format(w, " < %" PRId64, extents->extents[__builtin_ctz(rest)]);
  }
}

static void write_heading(writer *w, const micrograph *m) {
  const shape *extents = &m->graph.names->dims;
  write_format(w, DESCRIPTION_LINE "%s over ",
               m->form == FORM_KERNELS ? "a kernel graph" : "a block graph");
  write_dims(w, dim_bit(extents->rank) - 1, extents);
  if (m->form != FORM_KERNELS) {
    write_format(w, "; the loop divides v%d, and the grid ", m->loop);
    write_dims(w, m->grid | (m->form == FORM_SPREAD ? dim_bit(m->loop) : 0), NULL);
  }
  write_format(w, "\n");
}

static const expr *node_element(draft *d, const graph_node *n, int number) {
  const expr *indices[MAX_DIMS];
  int rank = 0;
  for (dim_set rest = n->dims; rest; rest &= rest - 1)
    indices[rank++] = expr_axis(d->arena, __builtin_ctz(rest));
  int t = draft_add_tensor(d, (tensor){arena_format(d->arena, "n%d", number)});
  return expr_load(d->arena, TS_F32, t, rank, indices);
}

void describe_micrograph(writer *w, const micrograph *m, const program *base) {
  static const char *const levels[] = {"input", "folded",     "kernel", "block",
                                       "loop",  "accumulate", "thread"};
  arena *a = w->arena;
  draft *d = draft_without_stages(a, base);
  /* Such a name is printed in quotes, as an input's is, and so is never taken for a node's. */
  for (int t = 0; t < d->program.tensor_count; t++)
    if (d->tensors[t].role == ROLE_CONSTANT)
      d->tensors[t].name = arena_format(a, "%s#%d", d->tensors[t].name, t);
  write_heading(w, m);
  const expr *elements[MAX_NODES], *operands[MAX_OPERANDS];
  for (int n = 0; n < m->graph.count; n++) {
    const graph_node *own = &m->graph.nodes[n];
    elements[n] = node_element(d, own, n);
    for (int i = 0; i < own->count; i++)
      operands[i] = elements[own->operands[i]];
    write_format(w, DESCRIPTION_LINE "%-10s %s = ", levels[m->levels[n]],
                 expr_text(a, elements[n], &d->program));
    if (own->over) {
      write_format(w, "%s over ", own->kind == NODE_PEAK ? "max" : "sum");
      write_dims(w, own->over, NULL);
      write_format(w, " of ");
    }
    write_format(w, "%s\n", expr_text(a, node_formula(a, own, operands), &d->program));
  }
}
