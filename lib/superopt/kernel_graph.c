/* Adds nodes to a kernel graph, and tells what they mean. */
#include "superopt/kernel_graph.h"

#include "graph/links.h"

#include <string.h>

static bool is_constant_leaf(const naming *names, const expr *form) {
  return form->type == TS_F32 &&
         (form->op == OP_CONSTANT || (form->op == OP_LOAD && load_is_plain(form) &&
                                      names->program->tensors[form->id].role == ROLE_CONSTANT));
}

static bool same_node(const graph_node *x, const graph_node *y) {
  return x->kind == y->kind && x->over == y->over && x->count == y->count &&
         !memcmp(x->operands, y->operands, (size_t)x->count * sizeof *x->operands) &&
         (!x->form || expr_equal(x->form, y->form));
}

int graph_add(kernel_graph *g, graph_node n) {
  bool commutes = n.kind == NODE_PRODUCT || n.kind == NODE_ADD || n.kind == NODE_MUL;
  if (commutes && n.operands[0] > n.operands[1])
    n = (graph_node){n.kind, 2, {n.operands[1], n.operands[0]}, n.over};
  for (int i = 0; i < g->count; i++)
    if (same_node(&g->nodes[i], &n))
      return i;
  if (g->count == MAX_NODES) {
    g->overflowed = true;
    return 0;
  }
  n.dims = n.form ? dims_of(n.form) : 0;
  n.is_constant =
      n.form && n.kind == NODE_LEAF ? is_constant_leaf(g->names, n.form) : kind_is_algebra(n.kind);
  for (int i = 0; i < n.count; i++) {
    n.dims |= g->nodes[n.operands[i]].dims;
    n.is_constant &= g->nodes[n.operands[i]].is_constant;
  }
  n.dims &= ~n.over;
  n.is_heavy = n.kind == NODE_PRODUCT && !n.is_constant &&
               g->nodes[n.operands[0]].dims != g->nodes[n.operands[1]].dims;
  g->nodes[g->count] = n;
  return g->count++;
}

void graph_readers(const kernel_graph *g, node_set *readers) {
  for (int n = 0; n < g->count; n++) {
    readers[n] = 0;
    for (int i = 0; i < g->nodes[n].count; i++)
      readers[g->nodes[n].operands[i]] |= node_bit(n);
  }
}

const expr *node_formula(arena *a, const graph_node *n, const expr *const *operands) {
  static const opcode opcodes[] = {
      [NODE_PRODUCT] = OP_MUL, [NODE_ADD] = OP_ADD, [NODE_MUL] = OP_MUL, [NODE_DIV] = OP_DIV};
  if (!n->form)
    return n->count == 1 ? operands[0] : expr_binary(a, opcodes[n->kind], operands[0], operands[1]);
  const expr *values[MAX_DIMS + MAX_OPERANDS] = {0};
  for (int i = 0; i < n->count; i++)
    values[MAX_DIMS + i] = operands[i];
  return expr_substitute(a, n->form, COUNT_OF(values), values);
}
