/* The explicit loop IR: loops, vectors, masks, registers and buffers, ready for any emitter.
 *
 * Expressions are those of ir/expr.h, with OP_READ in place of OP_LOAD, and these rules:
 *  - A variable is a scalar i64 that a loop, a phase or the kernel binds, and is never negative.
 *    An inner loop's variable has a larger id than those around it.
 *  - The operands of an operation have its lanes, but for those of BROADCAST, CALL, FIRST_LANES and
 *    FOLD_LANES, the offset and mask of an access, and a select's condition, which may be scalar.
 *    Constants are scalar. Lanes are a power of two.
 *  - Offsets count elements. A vector access with a scalar offset touches consecutive elements; one
 *    with a vector offset gathers or scatters. Only the element's alignment is known.
 *  - A mask is a bool, scalar or with the access's lanes. Where it is false, memory is not touched
 *    (the offset may be wild) and a read gives an unspecified, but not poisonous, value.
 *  - Both sides of a select are evaluated. No operation traps, whatever its operands.
 *  - An index expression is a sum whose terms stand in the order of their innermost variable, with
 *    the constant last, so that the part that an inner loop does not change is one subexpression.
 */
#pragma once

#include "base/layout.h"
#include "ir/expr.h"
#include "runtime/image.h"

typedef enum statement_kind {
  STATEMENT_BLOCK,    /* children in turn */
  STATEMENT_LOOP,     /* children[0], for variable `id` from 0 to `value` - 1, which may be < 0 */
  STATEMENT_IF,       /* children[0] if the scalar `value` holds, and otherwise children[1] */
  STATEMENT_WRITE,    /* `value` to buffer `id` at `offset`, under `mask` unless that is null */
  STATEMENT_SET,      /* `value` to register `id`, which always has the same type and lanes */
  STATEMENT_PREFETCH, /* a hint to fetch buffer `id` at the scalar `offset`, which may be wild */
  STATEMENT_ALLOCATE, /* the life of buffer `id` is children[0]; none is left after lowering */
  /* On a GPU. All of a block's threads reach the first two together. */
  STATEMENT_BARRIER, /* they wait for each other, for the sake of buffer `id` */
  STATEMENT_READY, /* a barrier that is due before `id` is next read; none is left after lowering */
  STATEMENT_COMMIT, /* ends a group of the thread's writes to pipelined buffers, which may lag */
  STATEMENT_WAIT,   /* until all but its last `id` groups have arrived */
  STATEMENT_EFFECT, /* evaluates `value`, for what that does */
} statement_kind;

/* Only serial loops are left after lowering. */
typedef enum loop_kind {
  LOOP_SERIAL,
  LOOP_UNROLLED,
  LOOP_VECTOR,
  LOOP_INTRINSIC,
  LOOP_THREADS,
  LOOP_MMA,
  LOOP_WGMMA
} loop_kind;

typedef struct statement statement;
struct statement {
  statement_kind kind;
  loop_kind loop;
  int id;
  const expr *value, *offset, *mask;
  int count;
  const statement *const *children;
  int intrinsic; /* the number of the one that a LOOP_INTRINSIC belongs to */
  struct bound {
    int stride, width; /* the variable of a LOOP_THREADS is thread / stride % width */
    bool reduces, is_outermost;
  } bound;
};

typedef enum storage {
  STORAGE_PARAMETER, /* `place` is its index among the parameters */
  STORAGE_SHARED,    /* `place` is its byte offset in the memory that all threads share */
  STORAGE_SCRATCH,   /* `place` is its byte offset in the task's own memory */
  STORAGE_PRIVATE,   /* on a GPU, each of a task's threads has its own */
} storage;

/* Buffers that are alive at the same time do not overlap, but for parameters that are only read. */
typedef struct buffer {
  ts_type type;
  storage storage;
  int64_t place;
  int64_t elements;
  bool constant, pipelined;
  bool swizzled; /* by the copy engine, so that only a wgmma can read it */
  layout layout;
} buffer;

/* `body` runs once for each value of `variable` below `tasks`, in any order and on any threads. */
typedef struct phase {
  int variable;
  int64_t tasks;
  const statement *body;
  int threads; /* of each task on a GPU, and otherwise 0 */
} phase;

/* A variable that keeps one value, from 0 to `most`, for a whole run. */
typedef struct binding {
  const expr *value; /* reads only parameters; on a GPU, THREAD_VARIABLE's is OP_THREAD */
  int64_t most;
} binding;

enum { THREAD_VARIABLE = 0 };

typedef struct loop_kernel {
  buffer *buffers; /* the parameters' stand in their order */
  int buffer_count, parameter_count;
  phase *phases;
  int phase_count;
  const struct intrinsic *intrinsics; /* that it may call */
  binding *bindings;                  /* of the first variables */
  int binding_count, variable_count, register_count;
  int64_t shared_bytes, scratch_bytes;
  tensor_map *maps; /* their sources are buffers */
  int map_count;
} loop_kernel;

const statement *statement_block(arena *a, int count, const statement *const *children);
const statement *statement_nothing(void);
const statement *statement_loop(arena *a, loop_kind kind, int variable, const expr *extent,
                                const statement *body);
const statement *statement_if(arena *a, const expr *condition, const statement *then,
                              const statement *otherwise);
/* The guard may be null. */
const statement *statement_guarded(arena *a, const expr *guard, const statement *body);
const statement *statement_write(arena *a, int buffer, const expr *offset, const expr *value,
                                 const expr *mask);
const statement *statement_set(arena *a, int reg, const expr *value);
const statement *statement_prefetch(arena *a, int buffer, const expr *offset);
const statement *statement_allocate(arena *a, int buffer, const statement *body);
#define STATEMENTS(a, ...)                                                                         \
  statement_block(a, COUNT_OF(((const statement *[]){__VA_ARGS__})),                               \
                  (const statement *[]){__VA_ARGS__})
const statement *statement_effect(arena *a, const expr *value);
/* A barrier, or another statement that has only an `id`. */
const statement *statement_signal(arena *a, statement_kind kind, int id);

static inline bool statement_is_nothing(const statement *s) {
  return s->kind == STATEMENT_BLOCK && !s->count;
}

/* The mask may be null. */
const expr *expr_read(arena *a, ts_type type, int lanes, int buffer, const expr *offset,
                      const expr *mask);
/* In each group of lanes, takes runs from one half of x's and of y's in turn. */
const expr *expr_interleave(arena *a, const expr *x, const expr *y, int group, int run, int half);
/* The lane of x, or beyond those of y, that such an expression has in this one. */
int interleaved_lane(const expr *e, int lane);
const expr *expr_register(arena *a, ts_type type, int lanes, int reg);
/* Gives a vector unchanged. */
const expr *expr_broadcast(arena *a, const expr *x, int lanes);

static inline const expr *read_mask(const expr *read) {
  return read->count > 1 ? read->args[1] : NULL;
}

const statement *statement_with_children(arena *a, const statement *s,
                                         const statement *const *children);

typedef const statement *(*statement_mapper)(arena *a, const statement *s, void *data);
/* Replaces each child by map(child). */
const statement *statement_map_children(arena *a, const statement *s, statement_mapper map,
                                        void *data);
/* Replaces each of the statement's own expressions by map(expression). */
const statement *statement_map_exprs(arena *a, const statement *s, expr_mapper map, void *data);
/* Calls `visit` on every statement, parents first. */
void statement_visit(const statement *s, void (*visit)(const statement *s, void *data), void *data);
/* Calls `visit` on every node of every expression in or under the statement. */
void statement_visit_exprs(const statement *s, void (*visit)(const expr *e, void *data),
                           void *data);
const statement *statement_replace_variable(arena *a, const statement *s, int variable,
                                            const expr *value);

/* The end of the last scratch buffer that it touches. */
int64_t phase_scratch_bytes(const loop_kernel *k, const phase *p);
/* The largest power of two, up to `most`, that the scalar offset is certainly a multiple of. */
int64_t offset_alignment(arena *a, const expr *offset, int64_t most);

void loop_kernel_print(writer *w, const loop_kernel *k);
