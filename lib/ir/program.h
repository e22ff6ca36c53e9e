/* The one IR: a program is a DAG of stages, each of which defines tensors by a formula. */
#pragma once

#include "base/bytes.h"
#include "ir/expr.h"

enum { MAX_TUPLE = 4, MAX_AXES = 2 * MAX_RANK, MAX_TENSORS = 1 << 20 };

typedef enum tensor_role { ROLE_INPUT, ROLE_CONSTANT, ROLE_TEMPORARY, ROLE_OUTPUT } tensor_role;

typedef struct tensor {
  const char *name; /* never null; those of inputs, and those of outputs, are distinct */
  tensor_role role;
  ts_type type;
  shape shape;
  const void *data;   /* a constant's elements; null where only the structure matters */
  const char *source; /* the node of an imported model that computes it, or null */
  /* Of an input that a module with open dimensions supplies itself: its elements for each size. It
   * is not serialised. See ranges/family.h. */
  const void *by_size;
} tensor;

/* Merges two tuples. In `merge`, variable i is the left tuple's item i, and variable width + i the
 * right one's. It has no loads, and is associative and commutative. */
typedef struct combiner {
  const expr *identity[MAX_TUPLE]; /* constants */
  const expr *merge[MAX_TUPLE];
} combiner;

/* How the stages of a discovered kernel are meant to run. Rules follow these, and no result depends
 * on them. See superopt/micrograph.h. */
enum {
  HINT_IN_BLOCK = 1, /* it is computed by each block that needs it, and not in an earlier phase */
  HINT_ACCUMULATES = 2, /* its first reduction axis is the blocks' one loop */
  HINT_SPREADS = 4,     /* of the last stage: the blocks divide that loop too */
  HINT_GRID = 256       /* of the last stage, shifted left by each axis that the blocks divide */
};

/* results[i][axes] = values[i], folded by the combiner over the reduction axes if it has one.
 * In `values`, variable d is space axis d, and variable space.rank + r is reduction axis r.
 * Only the chosen side of a select is evaluated, and every load that is evaluated is in range. */
typedef struct stage {
  int width;              /* over 1 only with a combiner */
  int results[MAX_TUPLE]; /* tensors, each of shape `space` */
  const expr *values[MAX_TUPLE];
  shape space;
  shape reduction;          /* of rank 0 exactly when there is no combiner */
  const combiner *combiner; /* or null */
  uint32_t hints;
} stage;

typedef struct program {
  const tensor *tensors; /* the inputs stand in the order in which callers pass them */
  int tensor_count;
  const stage *stages; /* producers before their consumers */
  int stage_count;
  const int *outputs; /* each tensor of ROLE_OUTPUT once, in the order in which callers get them */
  int output_count;
} program;

static inline int stage_axis_count(const stage *s) { return s->space.rank + s->reduction.rank; }

static inline int64_t stage_axis_extent(const stage *s, int axis) {
  return axis < s->space.rank ? s->space.extents[axis] : s->reduction.extents[axis - s->space.rank];
}

static inline int64_t tensor_bytes(const tensor *t) {
  return shape_elements(&t->shape) * (int64_t)ts_type_size(t->type);
}

/* Whether a compiled kernel gets the tensor from its caller. */
static inline bool tensor_is_parameter(const tensor *t) { return t->role != ROLE_TEMPORARY; }

static inline bool tensor_is_computed(const tensor *t) { return t->role >= ROLE_TEMPORARY; }

/* Its first result, at the first variables. */
const expr *stage_element(arena *a, const stage *s);
bool stage_reads(const stage *s, int tensor);
/* Whether the load's last index runs along several of a reduction's space axes, and no other, as
 * that of attention's values runs along heads and their width. No layout can then pack it. */
bool load_joins_axes(const expr *load, const stage *reduction);
/* The number of leading axes along which `reader` takes the results of `producer` only at its own
 * position. It is MAX_RANK if it takes none. */
int stage_shared_rows(const stage *reader, const stage *producer);

/* Whether it is ADD, MUL, MIN, MAX, AND, OR or XOR. */
bool op_can_fold(opcode op);
/* The combiner of width 1 that folds by such an operation. */
const combiner *combiner_of(arena *a, opcode op, ts_type type);
/* The inverse: the operation of such a combiner, or OP_COUNT for any other stage. */
opcode stage_fold_operation(const stage *s);

/* The times that its formula is evaluated. */
static inline double stage_work(const stage *s) {
  return (double)shape_elements(&s->space) * (double)shape_elements(&s->reduction);
}

/* Whether it has no elements, or reduces over no terms. */
static inline bool stage_is_empty(const stage *s) { return stage_work(s) == 0; }

/* The arithmetic that the program does as written, with a multiply-add counted as 2. */
uint64_t program_operations(const program *p);
int64_t program_constant_bytes(const program *p);

/* Fails with TS_ERROR_INVALID or TS_ERROR_LIMIT unless all that this file states holds. */
void program_validate(arena *a, const program *p);

/* Leaves out names and the contents of constants. */
uint64_t program_hash(const program *p);
bool program_same_structure(const program *x, const program *y);

void program_print(writer *w, const program *p);
/* Prints loop IR too. With a null program, tensors are named by their number. */
void expr_print(writer *w, const expr *e, const program *p);
const char *expr_text(arena *a, const expr *e, const program *p);
/* Such as "[2, 3]". */
const char *shape_text(arena *a, const shape *s);

void program_write(writer *w, const program *p, bool with_data);
/* The result is validated, and owns its memory in the reader's arena. */
const program *program_read(reader *r);

/* A copy without the stages and constants that no output depends on. Every input stays. */
const program *drop_unused(arena *a, const program *p);
