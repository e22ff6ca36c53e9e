/* Writes one part of a graph as an ONNX model, and imports that.
 *
 * The weights stay outside the model, as external data, so it is small whatever their size. */
#include "model.h"

#include "products.h"
#include "schema.pb-c.h"

#define INITIALIZED(s, type, name) ((Tsonnx__##type *)initialized(s, &tsonnx__##name##__descriptor))

static void *initialized(scope *s, const ProtobufCMessageDescriptor *descriptor) {
  void *message = allocate(s, 1, descriptor->sizeof_message);
  protobuf_c_message_init(descriptor, message);
  return message;
}

/* The schema declares every nested message as a list. */
static void *list_of_one(scope *s, void *message, size_t *count) {
  void **list = NEW(s, void *, 1);
  *list = message;
  *count = 1;
  return list;
}

/* ---- Tensors ---- */

static Tsonnx__Tensor *write_tensor(scope *s, const OrtValue *held, ProtobufCBinaryData *data) {
  Tsonnx__Tensor *t = INITIALIZED(s, Tensor, tensor);
  tensor_form form = tensor_describe(s, held);
  t->has_type = true;
  t->type = (int32_t)form.element;
  t->extents = form.extents;
  t->n_extents = form.rank;
  ORT(s, GetTensorData, held, (const void **)&data->data);
  ORT(s, GetTensorSizeInBytes, held, &data->len);
  return t;
}

static Tsonnx__Tensor *write_initializer(scope *s, part_model *m, const value *v, size_t number) {
  const OrtValue *held;
  ORT(s, ValueInfo_GetInitializerValue, v->handle, &held);
  if (!held)
    fail(s, ORT_FAIL, "ONNX Runtime gives no data for the constant \"%s\"", v->name);
  ProtobufCBinaryData data;
  Tsonnx__Tensor *t = write_tensor(s, held, &data);
  m->weights[number] = data.data;
  Tsonnx__Entry *location = INITIALIZED(s, Entry, entry);
  location->key = "location";
  location->value = format(s, "%zu", number);
  t->name = (char *)v->name;
  t->has_is_external = t->is_external = true;
  t->external_data = list_of_one(s, location, &t->n_external_data);
  return t;
}

static Tsonnx__Shape *write_shape(scope *s, const value *v) {
  Tsonnx__Shape *shape = INITIALIZED(s, Shape, shape);
  shape->dimensions = NEW(s, Tsonnx__Dimension *, (size_t)v->rank);
  for (const extent *e = v->extents; e < v->extents + v->rank; e++) {
    Tsonnx__Dimension *d = INITIALIZED(s, Dimension, dimension);
    d->has_size = !e->range;
    d->size = e->size;
    d->name = e->range ? (char *)e->name : d->name;
    shape->dimensions[shape->n_dimensions++] = d;
  }
  return shape;
}

static Tsonnx__Port *write_port(scope *s, const value *v) {
  Tsonnx__Port *port = INITIALIZED(s, Port, port);
  Tsonnx__Type *type = INITIALIZED(s, Type, type);
  Tsonnx__TensorType *tensor = INITIALIZED(s, TensorType, tensor_type);
  port->name = (char *)v->name;
  port->type = list_of_one(s, type, &port->n_type);
  type->tensor = list_of_one(s, tensor, &type->n_tensor);
  tensor->has_element = true;
  tensor->element = (int32_t)v->element;
  if (value_is_sized(v))
    tensor->shape = list_of_one(s, write_shape(s, v), &tensor->n_shape);
  return port;
}

/* ---- Nodes ---- */

static const int32_t onnx_kinds[] = {
    [ORT_OP_ATTR_FLOAT] = 1,  [ORT_OP_ATTR_INT] = 2,    [ORT_OP_ATTR_STRING] = 3,
    [ORT_OP_ATTR_TENSOR] = 4, [ORT_OP_ATTR_FLOATS] = 6, [ORT_OP_ATTR_INTS] = 7,
    [ORT_OP_ATTR_STRINGS] = 8};

/* A NUL follows the bytes. Asking for their number counts as a failure, unless there are none. */
static void *attribute_bytes(scope *s, const OrtOpAttr *held, OrtOpAttrType type, size_t *size) {
  *size = 0;
  succeeded(s->engine, s->engine->api->ReadOpAttr(held, type, NULL, 0, size));
  void *bytes = allocate(s, *size + 1, 1);
  if (*size)
    ORT(s, ReadOpAttr, held, type, bytes, *size, size);
  return bytes;
}

static void split_texts(scope *s, Tsonnx__Attribute *a, char *texts, size_t size) {
  a->texts = NEW(s, char *, size);
  for (char *text = texts; text < texts + size; text += strlen(text) + 1)
    a->texts[a->n_texts++] = text;
}

static Tsonnx__Tensor *attribute_tensor(scope *s, const OrtOpAttr *held) {
  OrtValue *tensor;
  ORT(s, OpAttr_GetTensorAttributeAsOrtValue, held, &tensor);
  defer(s, (void (*)(void *))s->engine->api->ReleaseValue, tensor);
  ProtobufCBinaryData data;
  Tsonnx__Tensor *t = write_tensor(s, tensor, &data);
  t->has_raw_data = true;
  t->raw_data = data;
  return t;
}

/* One that ONNX Runtime cannot hand out has only its name, and the importer refuses it. */
static Tsonnx__Attribute *write_attribute(scope *s, const OrtOpAttr *held) {
  Tsonnx__Attribute *a = INITIALIZED(s, Attribute, attribute);
  ORT(s, OpAttr_GetName, held, (const char **)&a->name);
  OrtOpAttrType type;
  if (!succeeded(s->engine, s->engine->api->OpAttr_GetType(held, &type)) ||
      type > ORT_OP_ATTR_TENSOR || !onnx_kinds[type])
    return a;
  a->has_kind = true;
  a->kind = onnx_kinds[type];
  size_t size = 0;
  void *bytes = type == ORT_OP_ATTR_TENSOR ? NULL : attribute_bytes(s, held, type, &size);
  switch (type) {
  case ORT_OP_ATTR_FLOAT: a->has_real = true, memcpy(&a->real, bytes, size); break;
  case ORT_OP_ATTR_INT: a->has_integer = true, memcpy(&a->integer, bytes, size); break;
  case ORT_OP_ATTR_STRING: a->text = bytes; break;
  case ORT_OP_ATTR_FLOATS: a->reals = bytes, a->n_reals = size / sizeof(float); break;
  case ORT_OP_ATTR_INTS: a->integers = bytes, a->n_integers = size / sizeof(int64_t); break;
  case ORT_OP_ATTR_STRINGS: split_texts(s, a, bytes, size); break;
  default: a->tensor = list_of_one(s, attribute_tensor(s, held), &a->n_tensor);
  }
  return a;
}

static char **write_names(scope *s, value_list list, size_t *count) {
  char **names = NEW(s, char *, list.count);
  for (size_t i = 0; i < list.count; i++)
    names[i] = list.items[i] ? (char *)list.items[i]->name : "";
  *count = list.count;
  return names;
}

static Tsonnx__Node *write_node(scope *s, const node *n) {
  Tsonnx__Node *w = INITIALIZED(s, Node, node);
  w->name = (char *)n->name;
  w->operation = (char *)n->operation;
  w->domain = (char *)n->domain;
  w->inputs = write_names(s, n->inputs, &w->n_inputs);
  w->outputs = write_names(s, n->outputs, &w->n_outputs);
  ORT(s, Node_GetNumAttributes, n->handle, &w->n_attributes);
  const OrtOpAttr **held = NEW(s, const OrtOpAttr *, w->n_attributes);
  ORT(s, Node_GetAttributes, n->handle, held, w->n_attributes);
  w->attributes = NEW(s, Tsonnx__Attribute *, w->n_attributes);
  for (size_t i = 0; i < w->n_attributes; i++)
    w->attributes[i] = write_attribute(s, held[i]);
  return w;
}

/* ---- Flattened products ---- */

enum { MOST_STEPS = 5 }; /* that one node is written as */

/* Whether it is x @ w + bias and no more. */
static bool is_plain_gemm(const Tsonnx__Node *gemm) {
  for (size_t i = 0; i < gemm->n_attributes; i++) {
    const Tsonnx__Attribute *a = gemm->attributes[i];
    if (a->has_real ? a->real != 1 : a->integer != 0)
      return false;
  }
  return true;
}

/* One step of the Gemm, from up to two inputs. */
static Tsonnx__Node *write_step(scope *s, const Tsonnx__Node *gemm, char *operation, char *first,
                                char *second) {
  Tsonnx__Node *w = INITIALIZED(s, Node, node);
  w->name = gemm->name;
  w->operation = operation;
  w->inputs = NEW(s, char *, 2);
  w->inputs[0] = first;
  w->inputs[1] = second;
  w->n_inputs = (first != NULL) + (second != NULL);
  w->outputs = list_of_one(s, format(s, "%s (%s)", gemm->outputs[0], operation), &w->n_outputs);
  return w;
}

static Tsonnx__Attribute *give_attribute(scope *s, Tsonnx__Node *w, char *name,
                                         OrtOpAttrType type) {
  Tsonnx__Attribute *a = INITIALIZED(s, Attribute, attribute);
  a->name = name;
  a->has_kind = true;
  a->kind = onnx_kinds[type];
  w->attributes = list_of_one(s, a, &w->n_attributes);
  return a;
}

static Tsonnx__Node *write_constant_shape(scope *s, const Tsonnx__Node *gemm, int64_t *shape,
                                          size_t rank) {
  Tsonnx__Tensor *t = INITIALIZED(s, Tensor, tensor);
  t->has_type = t->has_raw_data = true;
  t->type = ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64;
  t->extents = NEW(s, int64_t, t->n_extents = 1);
  t->extents[0] = (int64_t)rank;
  t->raw_data = (ProtobufCBinaryData){rank * sizeof *shape, (uint8_t *)shape};
  Tsonnx__Node *w = write_step(s, gemm, "Constant", NULL, NULL);
  Tsonnx__Attribute *a = give_attribute(s, w, "value", ORT_OP_ATTR_TENSOR);
  a->tensor = list_of_one(s, t, &a->n_tensor);
  return w;
}

/* Gives the number of steps. Their own reshaping cancels that of the nodes around them. */
static size_t write_steps(scope *s, const graph *g, const node *n, Tsonnx__Node **steps) {
  size_t rank;
  int64_t *shape = unflattened_shape(s, g, n, &rank);
  Tsonnx__Node *whole = steps[0] = write_node(s, n);
  if (!shape || !is_plain_gemm(whole))
    return 1;
  steps[0] = write_constant_shape(s, whole, shape, rank);
  steps[1] = write_step(s, whole, "Reshape", whole->inputs[0], steps[0]->outputs[0]);
  steps[2] = write_step(s, whole, "MatMul", steps[1]->outputs[0], whole->inputs[1]);
  /* The order is lost, and records tell the two apart. This is how PyTorch exports it. */
  steps[3] = write_step(s, whole, "Add", whole->inputs[2], steps[2]->outputs[0]);
  steps[4] = write_step(s, whole, "Flatten", steps[3]->outputs[0], NULL);
  steps[4]->outputs = whole->outputs;
  Tsonnx__Attribute *axis = give_attribute(s, steps[4], "axis", ORT_OP_ATTR_INT);
  axis->has_integer = true;
  axis->integer = (int64_t)rank - 1;
  return MOST_STEPS;
}

/* ---- The model ---- */

static void write_nodes(scope *s, const graph *g, int part, part_model *m, Tsonnx__Graph *w) {
  m->origins = NEW(s, node *, MOST_STEPS * g->node_count);
  w->nodes = NEW(s, Tsonnx__Node *, MOST_STEPS * g->node_count);
  for (size_t i = 0; i < g->value_count; i++)
    g->values[i]->is_read = false;
  for (node *n = g->nodes; n < g->nodes + g->node_count; n++) {
    if (!node_is_in(n, part))
      continue;
    m->node_count++;
    for (size_t steps = write_steps(s, g, n, w->nodes + w->n_nodes); steps; steps--)
      m->origins[w->n_nodes++] = n;
    for (size_t i = 0; i < n->needs.count; i++)
      n->needs.items[i]->is_read = true;
  }
}

/* The shapes of inner values let the importer judge the nodes after one that it refuses. */
static void write_values(scope *s, const graph *g, int part, part_model *m, Tsonnx__Graph *w) {
  size_t most = g->value_count;
  m->inputs.items = NEW(s, value *, most);
  m->outputs.items = NEW(s, value *, most);
  m->weights = NEW(s, const void *, most);
  w->initializers = NEW(s, Tsonnx__Tensor *, most);
  w->inputs = NEW(s, Tsonnx__Port *, most);
  w->outputs = NEW(s, Tsonnx__Port *, most);
  w->hints = NEW(s, Tsonnx__Port *, most);
  for (size_t i = 0; i < most; i++) {
    value *v = g->values[i];
    if (node_is_in(v->maker, part)) {
      w->hints[w->n_hints++] = write_port(s, v);
      if (v->leaves_part)
        w->outputs[w->n_outputs++] = write_port(s, m->outputs.items[m->outputs.count++] = v);
    } else if (v->is_read && v->is_constant) {
      w->initializers[w->n_initializers++] = write_initializer(s, m, v, i);
    } else if (v->is_read) {
      w->inputs[w->n_inputs++] = write_port(s, m->inputs.items[m->inputs.count++] = v);
    }
  }
}

static void write_operator_sets(scope *s, const graph *g, Tsonnx__Model *w) {
  ORT(s, Graph_GetNumOperatorSets, g->handle, &w->n_operator_sets);
  const char **domains = NEW(s, const char *, w->n_operator_sets);
  int64_t *versions = NEW(s, int64_t, w->n_operator_sets);
  ORT(s, Graph_GetOperatorSets, g->handle, domains, versions, w->n_operator_sets);
  w->operator_sets = NEW(s, Tsonnx__OperatorSet *, w->n_operator_sets);
  for (size_t i = 0; i < w->n_operator_sets; i++) {
    Tsonnx__OperatorSet *set = w->operator_sets[i] = INITIALIZED(s, OperatorSet, operator_set);
    set->domain = (char *)domains[i];
    set->has_version = true;
    set->version = versions[i];
  }
}

static ts_onnx_options list_ranges(scope *s, const settings *given, value_list inputs) {
  const char **names = NEW(s, const char *, given->dim_count);
  int64_t *most = NEW(s, int64_t, given->dim_count), *least = NEW(s, int64_t, given->dim_count);
  uint32_t count = 0;
  for (const ts_dim_info *d = given->dims; d < given->dims + given->dim_count; d++)
    if (find_range(inputs, d).axis != UNKNOWN) {
      names[count] = d->name;
      most[count] = d->most;
      least[count++] = d->least;
    }
  return (ts_onnx_options){TS_ONNX_OPTIONS_SIZE, count, names, most, least};
}

part_model model_write(scope *s, const graph *g, int part) {
  part_model m = {0};
  Tsonnx__Model *whole = INITIALIZED(s, Model, model);
  Tsonnx__Graph *w = INITIALIZED(s, Graph, graph);
  write_nodes(s, g, part, &m, w);
  write_values(s, g, part, &m, w);
  write_operator_sets(s, g, whole);
  whole->graph = list_of_one(s, w, &whole->n_graph);
  uint8_t *bytes = allocate(s, tsonnx__model__get_packed_size(whole), 1);
  m.size = tsonnx__model__pack(whole, bytes);
  m.bytes = bytes;
  m.dims = list_ranges(s, g->settings, m.inputs);
  return m;
}

/* ---- Importing ---- */

typedef struct import {
  const part_model *model;
  problem_sink sink;
  void *user;
} import;

/* The importer works out the size from the same shape and type as ONNX Runtime does. */
static const void *find_weights(void *user, const char *location, uint64_t offset, uint64_t size) {
  (void)offset, (void)size;
  return ((const import *)user)->model->weights[strtoull(location, NULL, 10)];
}

static void pass_on(void *user, int64_t position, const ts_error *problem) {
  const import *im = user;
  im->sink(im->user, position < 0 ? NULL : im->model->origins[position], problem->message);
}

const ts_program *model_import(scope *s, const part_model *m, problem_sink sink, void *user) {
  ts_onnx_source source = {.struct_size = TS_ONNX_SOURCE_SIZE,
                           .bytes = m->bytes,
                           .size = m->size,
                           .user = &(import){m, sink, user},
                           .find_data = find_weights,
                           .report = sink ? pass_on : NULL};
  ts_program *program;
  ts_error error = {0};
  ts_status status = ts_onnx_import_memory(&source, &m->dims, &program, &error);
  defer(s, (void (*)(void *))ts_program_destroy, program);
  if (!sink || status == TS_ERROR_MEMORY)
    require_ours(s, status, &error);
  return program;
}
