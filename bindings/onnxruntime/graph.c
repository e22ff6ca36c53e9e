/* Reads one of ONNX Runtime's graphs, and sizes its open dimensions by the options. */
#include "graph.h"

#include <search.h>

typedef struct reader {
  scope *scope;
  graph *graph;
  void *by_name; /* a search tree of the values */
} reader;

static int64_t *read_extents(scope *s, const OrtTensorTypeAndShapeInfo *tensor, size_t *rank) {
  ORT(s, GetDimensionsCount, tensor, rank);
  int64_t *extents = NEW(s, int64_t, *rank);
  ORT(s, GetDimensions, tensor, extents, *rank);
  return extents;
}

tensor_form tensor_describe(scope *s, const OrtValue *tensor) {
  OrtTensorTypeAndShapeInfo *info;
  ORT(s, GetTensorTypeAndShape, tensor, &info);
  defer(s, (void (*)(void *))s->engine->api->ReleaseTensorTypeAndShapeInfo, info);
  tensor_form form;
  ORT(s, GetTensorElementType, info, &form.element);
  form.extents = read_extents(s, info, &form.rank);
  return form;
}

static bool is_scalar(const engine *e, const OrtTensorTypeAndShapeInfo *tensor) {
#if ORT_API_VERSION >= 24
  return e->tells_scalars && e->api->TensorTypeAndShape_HasShape(tensor);
#else
  (void)e, (void)tensor;
  return false;
#endif
}

/* As in the importer, a size for a place, such as "image:0", overrides one for a name. */
static extent open_extent(reader *r, const value *v, size_t axis, const char *symbol) {
  const char *place = format(r->scope, "%s:%zu", v->name, axis);
  const ts_dim_info *dim = settings_dim(r->graph->settings, place);
  dim = dim || !*symbol ? dim : settings_dim(r->graph->settings, symbol);
  if (!dim)
    return (extent){UNKNOWN, .name = *symbol ? symbol : place};
  return (extent){dim->most, dim->least < dim->most ? dim : NULL, dim->name};
}

static void read_type(reader *r, value *v) {
  scope *s = r->scope;
  const OrtTypeInfo *type = NULL;
  const OrtTensorTypeAndShapeInfo *tensor;
  ONNXType kind = ONNX_TYPE_UNKNOWN;
  if (succeeded(s->engine, s->engine->api->GetValueInfoTypeInfo(v->handle, &type)) && type)
    ORT(s, GetOnnxTypeFromTypeInfo, type, &kind);
  if (kind != ONNX_TYPE_TENSOR)
    return;
  ORT(s, CastTypeInfoToTensorInfo, type, &tensor);
  ORT(s, GetTensorElementType, tensor, &v->element);
  size_t rank;
  const int64_t *sizes = read_extents(s, tensor, &rank);
  const char **symbols = NEW(s, const char *, rank);
  ORT(s, GetSymbolicDimensions, tensor, symbols, rank);
  v->rank = rank || is_scalar(s->engine, tensor) ? (int)rank : UNKNOWN;
  v->extents = NEW(s, extent, rank);
  for (size_t d = 0; d < rank; d++)
    v->extents[d] = sizes[d] >= 0 ? (extent){sizes[d]} : open_extent(r, v, d, symbols[d]);
}

static int compare_names(const void *x, const void *y) {
  return strcmp(((const value *)x)->name, ((const value *)y)->name);
}

static value *find_value(reader *r, const OrtValueInfo *handle) {
  scope *s = r->scope;
  value *v = NEW(s, value, 1);
  *v = (value){.handle = handle, .rank = UNKNOWN};
  ORT(s, GetValueInfoName, handle, &v->name);
  value **found = tsearch(v, &r->by_name, compare_names);
  if (!found)
    fail(s, ORT_FAIL, "out of memory");
  if (*found != v)
    return *found;
  r->graph->value_count++;
  read_type(r, v);
  ORT(s, ValueInfo_IsConstantInitializer, handle, &v->is_constant);
  ORT(s, ValueInfo_IsRequiredGraphInput, handle, &v->is_fed);
  ORT(s, ValueInfo_IsGraphOutput, handle, &v->is_result);
  bool is_outer; /* 1.23 names no parent node */
  ORT(s, ValueInfo_IsFromOuterScope, handle, &is_outer);
  r->graph->is_nested |= is_outer;
  return v;
}

const OrtValueInfo **list_ports(scope *s, const OrtNode *owner, port_lister lister, size_t *count) {
  require(s, lister.count(owner, count));
  const OrtValueInfo **ports = NEW(s, const OrtValueInfo *, *count);
  require(s, lister.get(owner, ports, *count));
  return ports;
}

static value_list read_values(reader *r, const OrtNode *owner, port_lister lister) {
  scope *s = r->scope;
  value_list list = {0};
  const OrtValueInfo **handles = list_ports(s, owner, lister, &list.count);
  list.items = NEW(s, value *, list.count);
  for (size_t i = 0; i < list.count; i++)
    list.items[i] = handles[i] ? find_value(r, handles[i]) : NULL;
  return list;
}

static void append_present(value_list *to, value_list from) {
  for (size_t i = 0; i < from.count; i++)
    if (from.items[i])
      to->items[to->count++] = from.items[i];
}

static void read_node(reader *r, node *n) {
  scope *s = r->scope;
  const char *owner;
  size_t subgraphs;
  ORT(s, Node_GetName, n->handle, &n->name);
  ORT(s, Node_GetOperatorType, n->handle, &n->operation);
  ORT(s, Node_GetDomain, n->handle, &n->domain);
  ORT(s, Node_GetEpName, n->handle, &owner);
  ORT(s, Node_GetNumSubgraphs, n->handle, &subgraphs);
  n->is_left = owner && *owner && strcmp(owner, PROVIDER_NAME) != 0;
  n->has_subgraphs = subgraphs > 0;
  n->inputs = read_values(r, n->handle, PORTS(s, Inputs));
  n->outputs = read_values(r, n->handle, PORTS(s, Outputs));
  value_list captures = read_values(r, n->handle, PORTS(s, ImplicitInputs));
  n->needs.items = NEW(s, value *, n->inputs.count + captures.count);
  append_present(&n->needs, n->inputs);
  append_present(&n->needs, captures);
  for (size_t i = 0; i < n->outputs.count; i++)
    if (n->outputs.items[i])
      n->outputs.items[i]->maker = n;
}

static void keep(void *item) { (void)item; }
static void destroy_tree(void *data) { tdestroy(((reader *)data)->by_name, keep); }

static void list_value(const void *branch, VISIT visit, void *data) {
  graph *g = data;
  if (visit == postorder || visit == leaf)
    g->values[g->value_count++] = *(value *const *)branch;
}

graph graph_read(scope *s, const OrtGraph *handle, const settings *given) {
  graph g = {handle, given};
  const OrtNode *parent;
  ORT(s, Graph_GetParentNode, handle, &parent);
  g.is_nested = parent != NULL;
  reader *r = NEW(s, reader, 1);
  *r = (reader){s, &g};
  defer(s, destroy_tree, r);
  ORT(s, Graph_GetNumNodes, handle, &g.node_count);
  const OrtNode **handles = NEW(s, const OrtNode *, g.node_count);
  ORT(s, Graph_GetNodes, handle, handles, g.node_count);
  g.nodes = NEW(s, node, g.node_count);
  for (size_t i = 0; i < g.node_count; i++) {
    g.nodes[i].handle = handles[i];
    read_node(r, &g.nodes[i]);
  }
  g.values = NEW(s, value *, g.value_count);
  g.value_count = 0;
  twalk_r(r->by_name, list_value, &g);
  graph_find_borders(&g);
  return g;
}

bool value_is_sized(const value *v) {
  for (int d = 0; d < v->rank; d++)
    if (v->extents[d].size == UNKNOWN)
      return false;
  return v->rank != UNKNOWN;
}

void graph_find_borders(graph *g) {
  for (size_t i = 0; i < g->value_count; i++)
    g->values[i]->leaves_part = g->values[i]->is_result;
  for (const node *n = g->nodes; n < g->nodes + g->node_count; n++)
    for (size_t i = 0; i < n->needs.count; i++)
      n->needs.items[i]->leaves_part |=
          n->is_left || !node_is_in(n->needs.items[i]->maker, n->part);
}

place find_range(value_list list, const ts_dim_info *range) {
  for (size_t i = 0; i < list.count; i++)
    for (int d = 0; d < list.items[i]->rank; d++)
      if (list.items[i]->extents[d].range == range)
        return (place){i, d};
  return (place){.axis = UNKNOWN};
}
