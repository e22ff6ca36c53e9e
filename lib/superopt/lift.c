/* Turns the stages of a program into the nodes of a kernel graph. */
#include "graph/links.h"
#include "superopt/kernel_graph.h"

/* It leaves room for the graphs that are found. */
enum { MOST_WRITTEN_NODES = 48 };

typedef struct lifter {
  arena *arena;
  kernel_graph *graph;
  const naming *names;
  const tensor_links *links;
  int nodes[MAX_NAMED_STAGES]; /* of the stages that are lifted, plus 1 */
} lifter;

static int lift_value(lifter *l, const expr *e);
static int lift_stage(lifter *l, int position);

static void require(const lifter *l, bool holds, const char *otherwise) {
  if (!holds)
    arena_fail(l->arena, TS_ERROR_UNSUPPORTED, "%s", otherwise);
}

static int producer_of(const lifter *l, const expr *e) {
  return e->op == OP_LOAD ? l->links[e->id].producer : -1;
}

/* A reciprocal is a function, so that it stays one division for each of its own elements. */
static bool is_algebra(const lifter *l, const expr *e) {
  return e->type == l->names->type &&
         (e->op == OP_ADD || e->op == OP_MUL || (e->op == OP_DIV && e->args[0]->op != OP_CONSTANT));
}

typedef struct function {
  lifter *lifter;
  graph_node node;
  bool is_guarded; /* by a select, outside of which a load might be out of range */
} function;

static const expr *as_operand(function *f, const expr *e) {
  int operand = lift_value(f->lifter, e), i = 0;
  while (i < f->node.count && f->node.operands[i] != operand)
    i++;
  require(f->lifter, i < MAX_OPERANDS, "a function has too many operands");
  f->node.count += i == f->node.count;
  f->node.operands[i] = operand;
  return expr_variable(f->lifter->arena, e->type, MAX_DIMS + i);
}

/* What halves compute is one node, which a maximum and an exponential can then share. */
static bool widens_half(const expr *e) {
  return e->op == OP_CAST && type_is_half(e->args[0]->type);
}

static const expr *abstract_operands(arena *a, const expr *e, void *data) {
  function *f = data;
  bool is_value = e->reads && e->type == f->lifter->names->type;
  if (producer_of(f->lifter, e) >= 0 ||
      (!f->is_guarded && is_value &&
       (e->op == OP_LOAD || is_algebra(f->lifter, e) || widens_half(e))))
    return as_operand(f, e);
  bool was_guarded = f->is_guarded;
  f->is_guarded |= e->op == OP_SELECT;
  e = expr_map_operands(a, e, abstract_operands, f);
  f->is_guarded = was_guarded;
  return e;
}

/* A concatenation or a tiling has more elements than its operand too, but no index of two dims. */
static void refuse_window(const expr *e, void *data) {
  const lifter *l = data;
  for (int d = 0; e->op == OP_LOAD && d < e->count; d++)
    require(l,
            dim_count(dims_of(e->args[d])) < 2 ||
                dims_elements(&l->names->dims, dims_of(e)) <=
                    (double)shape_elements(&l->names->program->tensors[e->id].shape),
            "it reads through a window");
}

static int lift_form(lifter *l, node_kind kind, const expr *e) {
  function f = {l, {kind}, e->op == OP_SELECT};
  f.node.form = expr_map_operands(l->arena, e, abstract_operands, &f);
  expr_visit(f.node.form, refuse_window, l);
  return graph_add(l->graph, f.node);
}

/* The operation that gives the value, or null if that is another. It looks through the stages that
 * do not fold, since a sum of products, or a shifted exponential, may be written in two. */
static const expr *find_operation(const lifter *l, const expr *e, opcode op) {
  for (int from; (from = producer_of(l, e)) >= 0 && !l->names->program->stages[from].combiner;)
    e = named_value(l->arena, l->names, from);
  return e->op == op ? e : NULL;
}

static int lift_value(lifter *l, const expr *e) {
  if (producer_of(l, e) >= 0)
    return lift_stage(l, producer_of(l, e));
  if (is_algebra(l, e)) {
    node_kind kind = e->op == OP_ADD ? NODE_ADD : e->op == OP_MUL ? NODE_MUL : NODE_DIV;
    int left = lift_value(l, e->args[0]);
    return graph_add(l->graph, (graph_node){kind, 2, {left, lift_value(l, e->args[1])}});
  }
  const expr *shifted = e->op == OP_EXP ? find_operation(l, e->args[0], OP_SUB) : NULL;
  if (shifted)
    return lift_form(l, NODE_FUNCTION, expr_unary(l->arena, OP_EXP, shifted));
  const expr *bare = e->op == OP_CAST && e->args[0]->type != l->names->type ? e->args[0] : e;
  return lift_form(l, bare->op == OP_LOAD || bare->op == OP_CONSTANT ? NODE_LEAF : NODE_FUNCTION,
                   e);
}

static int lift_fold(lifter *l, const stage *s, const expr *term, dim_set over) {
  bool sums = stage_fold_operation(s) == OP_ADD;
  const expr *product = sums ? find_operation(l, term, OP_MUL) : NULL;
  if (product) {
    int left = lift_value(l, product->args[0]), right = lift_value(l, product->args[1]);
    if (dims_within(over, l->graph->nodes[left].dims & l->graph->nodes[right].dims))
      return graph_add(l->graph, (graph_node){NODE_PRODUCT, 2, {left, right}, over});
  }
  int operand = lift_value(l, term);
  require(l, dims_within(over, l->graph->nodes[operand].dims), "a fold's terms repeat");
  return graph_add(l->graph, (graph_node){sums ? NODE_SUM : NODE_PEAK, 1, {operand}, over});
}

/* A copy that reshapes its tensor stays a stage, since it may be there for the sake of a reader. */
static int lift_stage(lifter *l, int position) {
  const stage *s = &l->names->program->stages[position];
  if (l->nodes[position])
    return l->nodes[position] - 1;
  const expr *value = named_value(l->arena, l->names, position);
  dim_set over = 0;
  for (int axis = s->space.rank; axis < stage_axis_count(s); axis++)
    over |= dims_of(l->names->axes[position][axis]);
  bool reshapes = value->op == OP_LOAD && producer_of(l, value) < 0 && !load_is_plain(value);
  int node = over       ? lift_fold(l, s, value, over)
             : reshapes ? lift_form(l, NODE_FUNCTION, value)
                        : lift_value(l, value);
  l->nodes[position] = node + 1;
  return node;
}

const kernel_graph *lift_program(arena *a, const program *p) {
  const naming *names = name_axes(a, p);
  lifter l = {a, NEW(a, kernel_graph), names, link_tensors(a, names->program)};
  l.graph->names = names;
  int output = lift_stage(&l, names->program->stage_count - 1);
  require(&l, l.graph->count <= MOST_WRITTEN_NODES, "it has too many operators");
  require(&l, l.graph->nodes[output].dims == output_dims(names), "its output is a broadcast");
  require(&l, !l.graph->nodes[output].is_constant, "its output is constant");
  return l.graph;
}
