/* Passes through a body, and keeps the values of its names. */
#include "onnx/importer.h"

#include <string.h>

/* What an import may spend for each byte of a decoded initialiser, and of the file. */
enum { WEIGHT_COPIES = 3, FILE_COPIES = 16 };

frame *frame_create(importer *im, const body *b) {
  frame *f = NEW(im->arena, frame);
  *f = (frame){im, b, NEW_ARRAY(im->arena, value *, b->count), .source = ""};
  return f;
}

value *unknown_value(importer *im) {
  value *v = NEW(im->arena, value);
  v->name = "";
  return v;
}

/* Known elements are shared under any name, so that they enter the program only once. */
void frame_bind(frame *f, const char *name, value *v) {
  if (v && (!*v->name || (!v->data && strcmp(v->name, name) != 0))) {
    v = COPY_ARRAY(f->importer->arena, value, v, 1);
    v->name = name;
  }
  f->values[body_find(f->body, name) - f->body->definitions] = v;
}

typedef struct decoding {
  const importer *importer;
  const definition *definition;
  value *result;
} decoding;

static void decode(arena *a, void *data) {
  decoding *d = data;
  d->result = wire_constant(a, d->definition->initializer, d->importer->source,
                            arena_format(a, "initializer " QUOTED, d->definition->name));
}

static void decode_once(arena *a, void *data) {
  decoding *d = data;
  onnx_file *file = d->importer->file;
  int count = file->initializers.count;
  int number = key_set_add(&file->initializers, &d->definition->initializer);
  if (number == count) {
    decode(a, d);
    PUSH(a, file->decoded, count, d->result);
  }
  d->result = (value *)file->decoded[number];
}

static value *initializer_value(importer *im, const definition *wanted) {
  decoding d = {im, wanted};
  ts_error error = {0};
  if (!im->file)
    decode(im->arena, &d);
  else if (arena_try(&im->file->memory, decode_once, &d, &error) != TS_OK)
    arena_raise(im->arena, &error);
  im->spent -=
      WEIGHT_COPIES * shape_elements(&d.result->shape) * (int64_t)ts_type_size(d.result->type);
  return COPY_ARRAY(im->arena, value, d.result, 1);
}

/* Initialisers are decoded on first use, so that unused ones cost nothing. */
value *frame_find(frame *f, const char *name) {
  importer *im = f->importer;
  arena *a = im->arena;
  definition *d = body_find(f->body, name);
  if (!d)
    return frame_find(f->outer, name);
  value *v = f->values[d - f->body->definitions];
  if (!v && d->step) {
    im->culprit = f->nesting ? im->culprit : d->step;
    arena_fail(a, TS_ERROR_UNSUPPORTED, QUOTED " is an output of %s that is not supported", name,
               describe_node(a, d->step->wire));
  }
  if (v || !d->initializer)
    return v;
  if (!d->decoded)
    d->decoded = initializer_value(im, d);
  return d->decoded;
}

void count_nodes(importer *im, int64_t count) {
  im->nodes += count;
  int64_t spent = im->spent + (int64_t)im->arena->taken + builder_bytes(im->b) -
                  FILE_COPIES * (int64_t)im->file_size;
  im->is_exhausted = im->nodes > MAX_IMPORTED_NODES || spent > MAX_IMPORT_BYTES;
  if (spent > MAX_IMPORT_BYTES)
    arena_fail(im->arena, TS_ERROR_LIMIT,
               "the model takes over %d GiB beyond its weights, once its functions are expanded, "
               "its loops unrolled and its tables made",
               (int)(MAX_IMPORT_BYTES >> 30));
  if (im->nodes > MAX_IMPORTED_NODES)
    arena_fail(
        im->arena, TS_ERROR_LIMIT,
        "the model has over %d nodes, once its functions are expanded and its loops unrolled",
        MAX_IMPORTED_NODES);
}

void import_body(frame *f) {
  importer *im = f->importer;
  arena *a = im->arena;
  if (f->nesting > MAX_BODY_NESTING)
    arena_fail(a, TS_ERROR_LIMIT, "functions and subgraphs are nested over %d deep",
               MAX_BODY_NESTING);
  const char *around = im->context;
  im->spent += f->body->bytes;
  count_nodes(im, 1);
  for (const step *const *s = f->body->order; *s; s++) {
    im->context = describe_node(a, (*s)->wire);
    if (around)
      im->context = arena_format(a, "%.300s: %s", around, im->context);
    im->culprit = f->nesting ? im->culprit : *s;
    count_nodes(im, 1);
    import_node(f, *s);
  }
  im->context = around;
}

value **import_subgraph(node *n, const body *b, value *const *inputs, size_t input_count) {
  frame *outer = n->frame, *f = frame_create(outer->importer, b);
  f->outer = outer;
  f->function = outer->function;
  f->call = outer->call;
  f->opset = outer->opset;
  f->nesting = outer->nesting + 1;
  f->recovers = outer->recovers;
  f->source = outer->source;
  /* An input beyond those that are passed may have an initialiser. */
  for (size_t i = 0; i < b->inputs.count || i < input_count; i++) {
    if (i < b->inputs.count && i < input_count)
      frame_bind(f, b->inputs.items[i], inputs[i]);
    else if (i < input_count || !body_find(b, b->inputs.items[i])->initializer)
      NODE_INVALID(n, "its subgraph takes %zu inputs, but gets %zu", b->inputs.count, input_count);
  }
  int64_t problems = f->importer->problems;
  import_body(f);
  f->importer->giving_up = f->importer->problems > problems;
  if (f->importer->giving_up)
    NODE_UNSUPPORTED(n, "its subgraph is not supported");
  value **outputs = NEW_ARRAY(n->arena, value *, b->outputs.count);
  for (size_t i = 0; i < b->outputs.count; i++)
    if (!(outputs[i] = frame_find(f, b->outputs.items[i])))
      NODE_INVALID(n, "its subgraph gives " QUOTED ", which is left out", b->outputs.items[i]);
  return outputs;
}
