/* The state of one import, and its steps. */
#pragma once

#include "base/key_set.h"
#include "onnx/import.h"
#include "onnx/node.h"

/* Once functions are expanded and loops unrolled. */
enum { MAX_IMPORTED_NODES = 250000 };
/* A small file can repeat a large body, or ask for many large tables. So an import may spend this
 * many bytes, on what it allocates, reads again or evaluates, beyond what its weights explain. */
#define MAX_IMPORT_BYTES ((int64_t)2 << 30)

typedef struct local_function {
  const wire_function *wire;
  const body *body; /* null until it is first called */
} local_function;

struct onnx_file {
  arena memory; /* of the initialisers */
  const ts_onnx_source *source;
  wire_model *model;
  size_t size;
  key_set initializers; /* the addresses of those that were decoded */
  const value **decoded;
};

typedef struct importer {
  arena *arena;
  const ts_onnx_source *source;
  const ts_onnx_options *options;
  ts_error first_problem;
  int64_t problems; /* reported so far */
  bool giving_up;   /* on a node, for problems in its subgraph that are reported already */
  wire_model *model;
  const wire_graph *graph;
  local_function *functions; /* sorted */
  int64_t nodes;             /* imported so far */
  size_t file_size;
  int64_t spent;     /* towards MAX_IMPORT_BYTES, beyond what the arena and the builder hold */
  bool is_exhausted; /* a limit on the whole is passed, so not even a check goes on */
  ts_builder *b;
  onnx_file *file; /* null if this is the only import of the model */
  /* What a failure leaves to be released, or to be named in its message. */
  ts_builder *trial_builder;
  ts_program *trial_program;
  const char *context;
  const step *culprit; /* of the main graph, or null */
} importer;

/* One pass through a body. */
typedef struct frame {
  importer *importer;
  const body *body;
  value **values;      /* for each definition; null for a function's input that is left out */
  struct frame *outer; /* in which a subgraph finds its captures */
  /* The function that it stands in, and the node that called that; or null. */
  const wire_function *function;
  const node *call;
  int opset, nesting;
  bool recovers;      /* whether a problem is reported, and the import goes on */
  const char *source; /* the start of its nodes' names */
} frame;

/* ---- frame.c ---- */

frame *frame_create(importer *im, const body *b);
/* The value takes the name, and is copied if it has another. */
void frame_bind(frame *f, const char *name, value *v);
/* Null for a function's input that is left out. */
value *frame_find(frame *f, const char *name);
value *unknown_value(importer *im);
void import_body(frame *f);
/* Imports a subgraph of the node, and gives its outputs. */
value **import_subgraph(node *n, const body *b, value *const *inputs, size_t input_count);
/* Counts towards MAX_IMPORTED_NODES, and fails past that or MAX_IMPORT_BYTES. */
void count_nodes(importer *im, int64_t count);

/* ---- functions.c ---- */

void index_functions(importer *im);
/* Tells whether the model has a function for the node, which is then expanded. */
bool try_call(node *n);
/* Looks up the attributes that refer to those of the function's caller. */
void resolve_attributes(node *n, const step *s);

/* ---- import.c ---- */

/* Runs the work. Where the frame recovers, a failure is reported and gives false. */
bool attempt(importer *im, const frame *f, void (*work)(arena *a, void *data), void *data);

/* ---- import_inputs.c ---- */

/* The port must have a shape. An extent is -1 if it stays open. `used` marks the options' sizes
 * that were needed, and may be null. */
int64_t *port_extents(const importer *im, const wire_port *port, bool *used);
value *declare_input(importer *im, const wire_port *port, const int64_t *extents, size_t rank);
/* Declares the model's inputs, with their open dimensions sized by the options. */
void import_inputs(importer *im, frame *f);

/* ---- import_node.c ---- */

/* What the node needs must have been imported. */
void import_node(frame *f, const step *s);
