/* Expressions: immutable nodes in an arena, shared by programs and by the loop IR. */
#pragma once

#include "base/arena.h"
#include "base/type.h"

/* Passes walk an expression as a tree, so these bound their time and their stack. */
enum { MAX_EXPR_SIZE = 1 << 16, MAX_EXPR_DEPTH = 512 };

/* The types that an operation's operands may have. */
enum {
  ON_FLOATS = 1,
  ON_INTEGERS = 2,
  ON_BOOLS = 4,
  ON_NUMBERS = ON_FLOATS | ON_INTEGERS,
  ON_BITS = ON_INTEGERS | ON_BOOLS,
  ON_ALL = ON_NUMBERS | ON_BOOLS,
};

/* Name, printed name, operands (-1 if that varies), their types. Operations mean what tensorsched.h
 * says; those on f16 and bf16 are done in f32 and then rounded. Serialised programs store an
 * operation's position in this first list, so new ones go at its end. */
#define PROGRAM_OPERATIONS(X)                                                                      \
  X(CONSTANT, "constant", 0, ON_ALL)                                                               \
  X(VARIABLE, "variable", 0, ON_ALL)                                                               \
  X(LOAD, "load", -1, ON_INTEGERS) /* of tensor `id`, with an i64 for each dimension */            \
  X(SELECT, "select", 3, ON_ALL)                                                                   \
  X(CAST, "cast", 1, ON_ALL)                                                                       \
  X(NEG, "neg", 1, ON_NUMBERS)                                                                     \
  X(ABS, "abs", 1, ON_NUMBERS)                                                                     \
  X(NOT, "not", 1, ON_BITS)                                                                        \
  X(FLOOR, "floor", 1, ON_FLOATS)                                                                  \
  X(CEIL, "ceil", 1, ON_FLOATS)                                                                    \
  X(ROUND, "round", 1, ON_FLOATS)                                                                  \
  X(SQRT, "sqrt", 1, ON_FLOATS)                                                                    \
  X(EXP, "exp", 1, ON_FLOATS)                                                                      \
  X(LOG, "log", 1, ON_FLOATS)                                                                      \
  X(TANH, "tanh", 1, ON_FLOATS)                                                                    \
  X(ERF, "erf", 1, ON_FLOATS)                                                                      \
  X(ADD, "+", 2, ON_NUMBERS)                                                                       \
  X(SUB, "-", 2, ON_NUMBERS)                                                                       \
  X(MUL, "*", 2, ON_NUMBERS)                                                                       \
  X(DIV, "/", 2, ON_NUMBERS)                                                                       \
  X(FLOOR_DIV, "//", 2, ON_INTEGERS)                                                               \
  X(FLOOR_MOD, "%", 2, ON_INTEGERS)                                                                \
  X(MIN, "min", 2, ON_NUMBERS)                                                                     \
  X(MAX, "max", 2, ON_NUMBERS)                                                                     \
  X(AND, "&", 2, ON_BITS)                                                                          \
  X(OR, "|", 2, ON_BITS)                                                                           \
  X(XOR, "^", 2, ON_BITS)                                                                          \
  X(EQ, "==", 2, ON_ALL)                                                                           \
  X(NE, "!=", 2, ON_ALL)                                                                           \
  X(LT, "<", 2, ON_NUMBERS)                                                                        \
  X(LE, "<=", 2, ON_NUMBERS)                                                                       \
  X(SIN, "sin", 1, ON_FLOATS)                                                                      \
  X(COS, "cos", 1, ON_FLOATS)                                                                      \
  X(ATAN, "atan", 1, ON_FLOATS)                                                                    \
  X(REINTERPRET, "reinterpret", 1, ON_NUMBERS)                                                     \
  X(PAIR_DOT, "pair_dot", 2, ON_INTEGERS) /* of two i32, each taken as two i16; it wraps */        \
  X(QUAD_DOT, "quad_dot", 2, ON_INTEGERS) /* of two i32, taken as four u8 and as four i8 */        \
  X(SHORT_QUAD_DOT, "short_quad_dot", 2, ON_INTEGERS)   /* each half's sum saturates to an i16 */  \
  X(SIGNED_QUAD_DOT, "signed_quad_dot", 2, ON_INTEGERS) /* of two i32, each taken as four i8 */    \
  X(BF16_DOT, "bf16_dot", 2, ON_FLOATS)                 /* of two f32, each taken as two bf16 */   \
  X(BF16_PAIR, "bf16_pair", 2, ON_FLOATS) /* two f32 as the low and high bf16 of one */            \
  X(TF32, "tf32", 1, ON_FLOATS)           /* an f32 rounded to 11 bits, ties away from 0 */

/* Only the loop IR has these, and vectors. See lower/loops.h. */
#define LOOP_OPERATIONS(X)                                                                         \
  X(READ, "read", -1, ON_ALL)        /* of buffer `id`: an offset, and perhaps a mask */           \
  X(REGISTER, "register", 0, ON_ALL) /* the value last set to register `id` */                     \
  X(BROADCAST, "broadcast", 1, ON_ALL)                                                             \
  X(LANE, "lane", 0, ON_INTEGERS)               /* the vector 0, 1, 2, ... */                      \
  X(FIRST_LANES, "first_lanes", 1, ON_INTEGERS) /* the mask lane < operand, a scalar i64 */        \
  X(FOLD_LANES, "fold_lanes", 1, ON_ALL)        /* to a scalar, in any order, by operation `id` */ \
  X(INTERLEAVE, "interleave", 2, ON_ALL)        /* see expr_interleave in lower/loops.h */         \
  X(EXTRACT, "extract", 1, ON_ALL)              /* lane `id` of a vector */                        \
  X(THREAD, "thread", 0, ON_INTEGERS) /* its number in its block, on a GPU like the next five */   \
  X(SHUFFLE, "shuffle", 2, ON_ALL)    /* see lower/warps.h for these */                            \
  X(MATRICES, "matrices", 1, ON_ALL)                                                               \
  X(MMA, "mma", 10, ON_ALL)                                                                        \
  X(WGMMA, "wgmma", -1, ON_ALL)                                                                    \
  X(ENGINE, "engine", -1, ON_ALL)                                                                  \
  X(CALL, "call", -1, ON_ALL) /* of intrinsic `id`; each operand has lanes of its own */

#define OPERATION_CODE(name, text, arity, types) OP_##name,
typedef enum opcode {
  PROGRAM_OPERATIONS(OPERATION_CODE) LOOP_OPERATIONS(OPERATION_CODE) OP_COUNT
} opcode;
#undef OPERATION_CODE
enum { PROGRAM_OP_COUNT = OP_READ };

typedef struct operation {
  const char *name;
  int arity, types;
} operation;
extern const operation operations[OP_COUNT];

static inline bool op_is_comparison(opcode op) { return op >= OP_EQ && op <= OP_LE; }

static inline bool op_is_dot(opcode op) { return op >= OP_PAIR_DOT && op <= OP_BF16_DOT; }
/* Whether a target that has it at all adds its result to a sum in the same instruction. */
static inline bool op_accumulates(opcode op) {
  return op == OP_QUAD_DOT || op == OP_SIGNED_QUAD_DOT || op == OP_BF16_DOT;
}
static inline bool op_is_product(opcode op) { return op == OP_MUL || op_is_dot(op); }

/* Whether a kernel computes it by an approximation. */
static inline bool op_is_function(opcode op) {
  return (op >= OP_EXP && op <= OP_ERF) || (op >= OP_SIN && op <= OP_ATAN);
}

typedef struct expr expr;
struct expr {
  opcode op;
  ts_type type;
  int lanes; /* 1 for a scalar */
  int count; /* of operands */
  int size, depth;
  int last_variable; /* the largest id of a variable in it, or -1 */
  bool reads;        /* whether it has a load, a read, a register or another thread's value in it */
  uint64_t hash;     /* of its structure */
  union {
    int64_t integer; /* an integer or bool constant, sign- or zero-extended as its type says */
    double real;     /* a float constant, which its type holds exactly */
    int64_t id;      /* what a variable, load, read or register names */
  };
  const expr *args[];
};

/* The constructors check the limits above and nothing else, and fold nothing. */
const expr *expr_make(arena *a, opcode op, ts_type type, int lanes, int64_t id, int count,
                      const expr *const *args);
const expr *expr_int(arena *a, ts_type type, int64_t value);
const expr *expr_float(arena *a, ts_type type, double value);
const expr *expr_variable(arena *a, ts_type type, int id);
const expr *expr_load(arena *a, ts_type type, int tensor, int rank, const expr *const *indices);
/* The load of a tensor at the first variables. */
const expr *expr_element(arena *a, ts_type type, int tensor, int rank);
const expr *expr_unary(arena *a, opcode op, const expr *x);
const expr *expr_binary(arena *a, opcode op, const expr *x, const expr *y);
const expr *expr_select(arena *a, const expr *condition, const expr *then, const expr *otherwise);
const expr *expr_cast(arena *a, ts_type type, const expr *x);

/* Shorthands for i64 indices. */
const expr *expr_index(arena *a, int64_t value);
const expr *expr_axis(arena *a, int id);
const expr *expr_by(arena *a, opcode op, const expr *x, int64_t constant);
/* x * scale + y */
const expr *expr_scale_add(arena *a, const expr *x, int64_t scale, const expr *y);
/* Either condition may be null, which means true. */
const expr *expr_both(arena *a, const expr *x, const expr *y);

bool expr_equal(const expr *x, const expr *y);
/* Whether it has a node of this operation that names `id`. */
bool expr_has(const expr *e, opcode op, int64_t id);
/* Whether op_is_function holds of any of its operations. */
bool expr_has_function(const expr *e);
static inline bool expr_uses(const expr *e, int variable) {
  return e->last_variable >= variable && expr_has(e, OP_VARIABLE, variable);
}
/* The dimension whose index is just this variable, if no other dimension follows it; or -1. */
int load_dimension(const expr *load, int variable);

/* Calls `visit` on every node, operands first. */
void expr_visit(const expr *e, void (*visit)(const expr *node, void *data), void *data);

typedef const expr *(*expr_mapper)(arena *a, const expr *node, void *data);
/* Replaces each operand by map(operand). Gives `e` itself if none changed. */
const expr *expr_map_operands(arena *a, const expr *e, expr_mapper map, void *data);
/* Replaces every node by map(node), operands first. What `map` returns is not visited again. */
const expr *expr_rewrite(arena *a, const expr *e, expr_mapper map, void *data);
/* Replaces, all at once, each variable below `count` by its value, unless that is null. */
const expr *expr_substitute(arena *a, const expr *e, int count, const expr *const *values);
const expr *expr_replace_variable(arena *a, const expr *e, int variable, const expr *value);
