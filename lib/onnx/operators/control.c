/* Operators with subgraphs, whose course must be known at import: a branch is taken, and a loop is
 * unrolled. */
#include "onnx/importer.h"
#include "onnx/operators.h"
#include "onnx/operators/moves.h"

#include <inttypes.h>

/* `unseen` counts those that are not the node's: a loop's condition. */
static void require_outputs(node *n, const body *b, size_t unseen) {
  size_t needed = unseen + (size_t)n->output_count;
  if (b->outputs.count != needed)
    NODE_INVALID(n, "it has %d outputs, so its subgraph needs %zu, but has %zu", n->output_count,
                 needed, b->outputs.count);
}

static bool holds(node *n, const value *condition) {
  return node_single(n, condition, TS_BOOL).integer;
}

ts_tensor build_if(node *n) {
  const body *branches[] = {node_graph(n, "else_branch"), node_graph(n, "then_branch")};
  const body *taken = branches[holds(n, n->inputs[0])];
  require_outputs(n, taken, 0);
  n->outputs = import_subgraph(n, taken, NULL, 0);
  return 0;
}

/* ---- Loops ---- */

/* What the iterations have given for one output. */
typedef struct trail {
  operand *items;
  int count;
  const element_type *narrow;
} trail;

static void extend_trails(node *n, trail *trails, value *const *results, int count) {
  for (int i = 0; i < count; i++) {
    PUSH(n->arena, trails[i].items, trails[i].count, value_operand(n, results[i]));
    trails[i].narrow = results[i]->narrow;
  }
}

static void give_trail(node *n, int output, const trail *t, int64_t axis, bool backwards) {
  if (!t->count)
    NODE_UNSUPPORTED(n, "it never runs, so the shape of its output number %d is unknown", output);
  operand *items = NEW_ARRAY(n->arena, operand, t->count);
  for (int i = 0; i < t->count; i++)
    items[i] = t->items[backwards ? t->count - 1 - i : i];
  node_give(n, output, stack(n, items, t->count, node_axis(n, axis, items->shape.rank + 1)).id);
  if (node_wants(n, output))
    n->outputs[output]->narrow = t->narrow;
}

static value *known_scalar(node *n, const char *name, ts_type type, int64_t x) {
  value v = {name, type, .data = NEW(n->arena, int64_t)};
  scalar_store(type, (void *)v.data, 0, (scalar){x});
  return COPY_ARRAY(n->arena, value, &v, 1);
}

ts_tensor build_loop(node *n) {
  enum { COUNT, CONDITION, CARRIED };
  const body *b = node_graph(n, "body");
  int carried = n->input_count - CARRIED, trailed = n->output_count - carried;
  require_outputs(n, b, 1);
  if (carried < 0 || trailed < 0)
    NODE_INVALID(n, "it needs a count, a condition, and an output for each other input");
  int64_t count = node_has_input(n, COUNT) ? node_known_integer(n, COUNT) : INT64_MAX;
  value **inputs = COPY_ARRAY(n->arena, value *, n->inputs, n->input_count);
  if (!inputs[CONDITION])
    inputs[CONDITION] = known_scalar(n, "condition", TS_BOOL, true);
  trail *trails = NEW_ARRAY(n->arena, trail, trailed);
  for (int64_t i = 0; i < count && (!n->inputs[CONDITION] || holds(n, inputs[CONDITION])); i++) {
    inputs[COUNT] = known_scalar(n, "iteration", TS_I64, i);
    value **results = import_subgraph(n, b, inputs, (size_t)n->input_count);
    for (int j = 0; j <= carried; j++)
      inputs[CONDITION + j] = results[j];
    extend_trails(n, trails, results + 1 + carried, trailed);
  }
  for (int i = 0; i < carried; i++)
    n->outputs[i] = inputs[CARRIED + i];
  for (int i = 0; i < trailed; i++)
    give_trail(n, carried + i, &trails[i], 0, false);
  return 0;
}

/* An item of an attribute that has one for each scanned input or output, or else 0. */
static int64_t scan_setting(node *n, const char *name, int nth, int count) {
  integer_list list = node_integers(n, name);
  if (list.given && list.count != (size_t)count)
    NODE_INVALID(n, "%s has %zu numbers, but needs %d", name, list.count, count);
  return list.given ? list.items[nth] : 0;
}

static int scanned_axis(node *n, int nth, int count) {
  int rank = input_operand(n, n->input_count - count + nth).shape.rank;
  return node_axis(n, scan_setting(n, "scan_input_axes", nth, count), rank);
}

static value *scanned_slice(node *n, int nth, int count, int64_t iteration, int64_t length) {
  operand x = input_operand(n, n->input_count - count + nth);
  int axis = scanned_axis(n, nth, count);
  if (x.shape.extents[axis] != length)
    NODE_INVALID(n, "it scans inputs of the lengths %" PRId64 " and %" PRId64, length,
                 x.shape.extents[axis]);
  bool backwards = scan_setting(n, "scan_input_directions", nth, count);
  indices at = with_index(new_axes(n, &x.shape), axis,
                          step_index(n, backwards ? length - 1 - iteration : iteration));
  indices axes = without_index(at, axis);
  return node_value(n, compute(n, element(n, &x, &at), &axes).id);
}

ts_tensor build_scan(node *n) {
  const body *b = node_graph(n, "body");
  int scanned = (int)node_count(n, "num_scan_inputs", 0), carried = n->input_count - scanned;
  int trailed = n->output_count - carried;
  require_outputs(n, b, 0);
  if (carried < 0 || trailed < 0)
    NODE_INVALID(n, "it has too few inputs or outputs to scan %d", scanned);
  int64_t length = input_operand(n, carried).shape.extents[scanned_axis(n, 0, scanned)];
  value **inputs = COPY_ARRAY(n->arena, value *, n->inputs, n->input_count);
  trail *trails = NEW_ARRAY(n->arena, trail, trailed);
  for (int64_t i = 0; i < length; i++) {
    for (int j = 0; j < scanned; j++)
      inputs[carried + j] = scanned_slice(n, j, scanned, i, length);
    value **results = import_subgraph(n, b, inputs, (size_t)n->input_count);
    for (int j = 0; j < carried; j++)
      inputs[j] = results[j];
    extend_trails(n, trails, results + carried, trailed);
  }
  for (int i = 0; i < carried; i++)
    n->outputs[i] = inputs[i];
  for (int i = 0; i < trailed; i++)
    give_trail(n, carried + i, &trails[i], scan_setting(n, "scan_output_axes", i, trailed),
               scan_setting(n, "scan_output_directions", i, trailed));
  return 0;
}
