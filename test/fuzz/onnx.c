/* Imports a model, both stopping at a problem and going on past it. */
#include "fuzz/harness.h"
#include "fuzz/protobuf.h"
#include "ir/builder.h"

#include <string.h>

static void count_problem(void *count, int64_t node, const ts_error *problem) {
  require_that(node >= -1 && *problem->message, "a report has a place and a cause");
  ++*(int64_t *)count;
}

static const void *find_data(void *user, const char *location, uint64_t offset, uint64_t size) {
  static const char zeros[256];
  (void)user, (void)location;
  return offset <= sizeof zeros && size <= sizeof zeros - offset ? zeros + offset : NULL;
}

static void parse(reader *input) {
  int64_t problems = 0;
  ts_onnx_source source = {TS_ONNX_SOURCE_SIZE, "model",   input->data,
                           input->size,         &problems, find_data};
  ts_program *p;
  ts_error error = {0};
  if (ts_onnx_import_memory(&source, NULL, &p, &error) == TS_OK) {
    ts_program_destroy(p);
    return;
  }
  source.report = count_problem;
  require_that(ts_onnx_import_memory(&source, NULL, &p, NULL) != TS_OK && problems,
               "a check reports what an import refuses");
  arena_raise(input->arena, &error);
}

/* ---- Seeds, with the field numbers of lib/onnx/schema.proto ---- */

enum { F32 = 1, I64 = 7, AN_INTEGER = 2, A_GRAPH = 5, INTEGERS = 7 };

typedef struct seed_node {
  const char *operation, *inputs; /* each letter names a value */
  const char *attribute;          /* or null */
  int count;                      /* of its integers, or 0 for one that is no list */
  int64_t integers[4];
} seed_node;

static void put_constant(writer *graph, const char *name, const int64_t *items, size_t count) {
  writer t = {graph->arena};
  put_number(&t, 1, count);
  put_number(&t, 2, I64);
  put_text(&t, 8, name);
  put_message(&t, 9, &(writer){.data = (char *)items, .size = count * sizeof *items});
  put_message(graph, 5, &t);
}

static void put_input(writer *graph, const char *name, const shape *s) {
  arena *a = graph->arena;
  writer extents = {a}, tensor_type = {a}, type = {a}, port = {a};
  for (int d = 0; d < s->rank; d++) {
    writer dimension = {a};
    put_number(&dimension, 1, (uint64_t)s->extents[d]);
    put_message(&extents, 1, &dimension);
  }
  put_number(&tensor_type, 1, F32);
  put_message(&tensor_type, 2, &extents);
  put_message(&type, 1, &tensor_type);
  put_text(&port, 1, name);
  put_message(&port, 2, &type);
  put_message(graph, 11, &port);
}

static void put_ports(writer *graph, uint64_t field, const char *letters) {
  for (; *letters; letters++) {
    writer port = {graph->arena};
    put_text(&port, 1, (char[]){*letters, 0});
    put_message(graph, field, &port);
  }
}

/* It makes "y". With a body, that is its attribute. */
static void put_node(writer *graph, const seed_node *n, const writer *body) {
  writer node = {graph->arena}, attribute = {graph->arena};
  for (const char *letter = n->inputs; *letter; letter++)
    put_text(&node, 1, (char[]){*letter == '-' ? '\0' : *letter, 0});
  put_text(&node, 2, "y");
  put_text(&node, 4, n->operation);
  if (n->attribute) {
    put_text(&attribute, 1, n->attribute);
    put_number(&attribute, 20, body ? A_GRAPH : n->count ? INTEGERS : AN_INTEGER);
    if (body)
      put_message(&attribute, 6, body);
    else if (!n->count)
      put_number(&attribute, 3, (uint64_t)n->integers[0]);
    for (int i = 0; i < n->count; i++)
      put_number(&attribute, 8, (uint64_t)n->integers[i]);
    put_message(&node, 5, &attribute);
  }
  put_message(graph, 1, &node);
}

static writer model_of(arena *a, const seed_node *n, const writer *body) {
  writer graph = {a}, opset = {a}, model = {a};
  put_node(&graph, n, body);
  if (strchr(n->inputs, 'x'))
    put_input(&graph, "x", &(shape){4, {1, 2, 4, 4}});
  if (strchr(n->inputs, 'w'))
    put_input(&graph, "w", &(shape){4, {2, 2, 3, 3}});
  if (strchr(n->inputs, 'o'))
    put_constant(&graph, "o", (int64_t[]){1}, 1);
  if (strchr(n->inputs, 't'))
    put_constant(&graph, "t", (int64_t[]){2}, 1);
  if (strchr(n->inputs, 's'))
    put_constant(&graph, "s", (int64_t[]){1, 2, 8, 2}, 4);
  put_ports(&graph, 12, "y");
  put_number(&opset, 2, 19);
  put_message(&model, 7, &graph);
  put_message(&model, 8, &opset);
  return model;
}

static void seed(arena *a, corpus *seeds) {
  static const seed_node nodes[] = {
      {"Conv", "xw", "pads", 4, {1, 0, 1, 2}},
      {"ConvTranspose", "xw", "strides", 2, {2, 3}},
      {"MaxPool", "x", "kernel_shape", 2, {2, 3}},
      {"MatMul", "xx"},
      {"Softmax", "x", "axis", 0, {2}},
      {"Transpose", "x", "perm", 4, {3, 1, 0, 2}},
      {"Concat", "xx", "axis", 0, {1}},
      {"Reshape", "xs"},
      {"Tile", "xs"},
      {"Resize", "x--s"},
      {"Slice", "xotto"},
      {"Gather", "st"},
      {"ReduceSum", "xt"},
      {"Range", "oto"},
      {"Mul", "st"},
  };
  for (int i = 0; i < COUNT_OF(nodes); i++)
    PUSH(a, seeds->items, seeds->count, model_of(a, &nodes[i], NULL));
  writer body = {a};
  put_node(&body, &(seed_node){"Add", "vx"}, NULL);
  put_ports(&body, 11, "icv");
  put_ports(&body, 12, "cy");
  PUSH(a, seeds->items, seeds->count, model_of(a, &(seed_node){"Loop", "t-x", "body"}, &body));
}

const harness onnx_harness = {"onnx", parse, seed, mutate_protobuf};
