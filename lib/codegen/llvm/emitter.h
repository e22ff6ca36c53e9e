/* The state and the parts of the emitter, which turns the loop IR into LLVM's.
 *
 * A bool is an i1, and a byte in memory. An f16 or a bf16 is the i16 that holds its bits. */
#pragma once

#include "codegen/llvm/backend.h"
#include "lower/loops.h"

#include <llvm-c/Core.h>

/* A stretch of statements whose values dominate everything that is emitted while it is open. */
typedef struct scope {
  int depth;
  bool open;
} scope;

typedef struct open_loop open_loop;

/* Where instructions go: to the end of the block, but before its terminator. */
typedef struct place {
  LLVMBasicBlockRef block;
  scope *scope;
  open_loop *loop; /* the innermost around it, or null */
} place;

/* A pointer that moves on by `step` elements in each iteration of a loop. */
typedef struct stepping_pointer {
  LLVMValueRef phi;
  ts_type type;
  int64_t step;
} stepping_pointer;

/* A broadcast read that is one lane of a wider read. */
typedef struct indexed_factor {
  const expr *factor, *group;
  int lane;
} indexed_factor;

struct open_loop {
  int variable;
  LLVMValueRef first, counter;
  place before, header;
  stepping_pointer *pointers;
  int pointer_count;
  const indexed_factor *indexed;
  int indexed_count;
};

/* Identifies a computation by what it does and by the values that it does it to. */
typedef struct value_key {
  int64_t kind, type, lanes, id, version;
  LLVMValueRef operands[3];
} value_key;

/* Kinds of key other than the opcodes. */
enum {
  KEY_MULTIPLY_ADD = OP_COUNT,
  KEY_BUFFER,
  KEY_DISPLACED_POINTER,
  KEY_STEPPING_POINTER,
  KEY_PREDICATE,
  KEY_GATHERED_LANE,
  KEY_MATRICES
};

typedef struct known_value known_value;

struct emitter {
  arena *arena;
  const loop_kernel *kernel;
  const machine *machine;
  LLVMContextRef context;
  LLVMModuleRef module;
  LLVMBuilderRef builder;
  LLVMValueRef function;
  place entry, at;
  known_value **known;
  LLVMValueRef *register_slots, *bindings;
  LLVMValueRef *intrinsics; /* by number: the function of each that has been called */
  /* Each grows whenever its buffer or register may have changed. */
  int64_t *buffer_versions, *register_versions;
};

/* ---- values.c ---- */

LLVMTypeRef value_type(emitter *em, ts_type type, int lanes);
LLVMTypeRef pointer_type(emitter *em);
int lanes_of(LLVMValueRef x);
/* Gives a vector unchanged. */
LLVMValueRef broadcast(emitter *em, LLVMValueRef x, int lanes);
/* A vector that has lane `lane` of `x` in each of its own. */
LLVMValueRef broadcast_lane(emitter *em, LLVMValueRef x, int lane, int lanes);
/* These lanes of x, or beyond its own of y. */
LLVMValueRef pick_lanes(emitter *em, LLVMValueRef x, LLVMValueRef y, int count, const int *lanes);
/* So many neighbouring lanes of `x`. A single one is a scalar. */
LLVMValueRef take_lanes(emitter *em, LLVMValueRef x, int first, int count);
LLVMValueRef index_constant(emitter *em, int64_t value);
/* A constant with the type and the lanes of `x`. */
LLVMValueRef int_like(emitter *em, LLVMValueRef x, int64_t value);
LLVMValueRef float_like(emitter *em, LLVMValueRef x, double value);
/* The same bits as another type. */
LLVMValueRef reinterpret(emitter *em, LLVMValueRef x, ts_type type);
LLVMValueRef apply(emitter *em, LLVMOpcode op, LLVMValueRef x, LLVMValueRef y);
LLVMValueRef apply_int(emitter *em, LLVMOpcode op, LLVMValueRef x, int64_t y);
LLVMValueRef apply_float(emitter *em, LLVMOpcode op, LLVMValueRef x, double y);
LLVMValueRef compare_int(emitter *em, LLVMIntPredicate predicate, LLVMValueRef x, int64_t y);
LLVMValueRef compare_float(emitter *em, LLVMRealPredicate predicate, LLVMValueRef x, double y);
LLVMValueRef choose(emitter *em, LLVMValueRef condition, LLVMValueRef then, LLVMValueRef otherwise);
/* `overloads` are the types that select among the intrinsic's variants. */
LLVMValueRef call_intrinsic(emitter *em, const char *name, int overload_count,
                            LLVMTypeRef *overloads, int count, LLVMValueRef *arguments);
/* For an intrinsic with no variants. The arguments' bits are taken as the types that it wants,
 * which differ between versions of LLVM, and the result's as the type of the first argument. */
LLVMValueRef call_on_bits(emitter *em, const char *name, int count, LLVMValueRef *arguments);
LLVMValueRef float_intrinsic(emitter *em, const char *name, LLVMValueRef x);
LLVMValueRef copy_sign(emitter *em, LLVMValueRef magnitude, LLVMValueRef sign);
/* x * y + z, rounded once if the target can do that. */
LLVMValueRef multiply_add(emitter *em, LLVMValueRef x, LLVMValueRef y, LLVMValueRef z);
LLVMAttributeRef enum_attribute(emitter *em, const char *name, uint64_t value);

/* ---- scope.c ---- */

void move_to(emitter *em, place p);
/* Goes on in a block that starts a scope within the present one. */
void open_scope(emitter *em, LLVMBasicBlockRef block);
/* Ends the innermost scope, and goes on in a block of the scope and the loop of `outside`. */
void close_scope(emitter *em, place outside, LLVMBasicBlockRef block);
/* Moves out of the loops that cannot change the scalar `e`, and gives the place to return to. */
place hoist(emitter *em, const expr *e);
open_loop *loop_of(emitter *em, int64_t variable);
void forget_values(emitter *em);
/* Holds the value of an equal computation that dominates this place, or else null, in which case
 * the caller emits the computation and stores its value there. */
LLVMValueRef *value_slot(emitter *em, value_key key);

/* ---- statements.c ---- */

/* A phase_function with no body yet. */
LLVMValueRef declare_phase(emitter *em, const char *name);
LLVMValueRef emit_phase(emitter *em, int index, const char *name);

/* ---- expressions.c ---- */

LLVMValueRef emit_expr(emitter *em, const expr *e);
/* The stack slot of a register that holds this type. LLVM promotes it to a value. */
LLVMValueRef register_slot(emitter *em, int64_t id, LLVMTypeRef type);

/* How many lanes a FIRST_LANES mask leaves on: from none to all. */
const expr *active_lanes(arena *a, const expr *mask);
/* Whether it gives its second operand where its condition holds, and otherwise zero bits. */
bool selects_or_zero(const expr *e);

/* ---- arithmetic.c: `type` is that of the operands ---- */

LLVMValueRef emit_unary(emitter *em, opcode op, ts_type type, LLVMValueRef x);
LLVMValueRef emit_binary(emitter *em, opcode op, ts_type type, LLVMValueRef x, LLVMValueRef y);
/* FLOOR_DIV or FLOOR_MOD of a signed integer by a positive constant. */
LLVMValueRef emit_floor_by(emitter *em, opcode op, LLVMValueRef x, int64_t divisor);
LLVMValueRef emit_fold(emitter *em, opcode op, ts_type type, LLVMValueRef x);

/* ---- dots.c ---- */

LLVMValueRef emit_dot(emitter *em, opcode op, LLVMValueRef x, LLVMValueRef y);
LLVMValueRef emit_dot_add(emitter *em, opcode op, LLVMValueRef sum, LLVMValueRef x, LLVMValueRef y);
LLVMValueRef emit_bf16_pair(emitter *em, LLVMValueRef low, LLVMValueRef high);
/* The entry for the lanes of `x` in a list for 4, 8 and 16 lanes, or null. */
const char *for_lanes_of(LLVMValueRef x, const char *const names[DOT_WIDTHS]);

/* ---- abreast.c ---- */

/* Emits the functions of the first few statements ahead, and gives the number of those. */
int emit_functions_abreast(emitter *em, const statement *const *list, int count);

/* ---- indexed.c ---- */

void find_indexed_factors(emitter *em, open_loop *loop, const statement *body);
/* Null unless the sum adds a product with one of those factors. */
LLVMValueRef emit_indexed_sum(emitter *em, const expr *sum);

/* ---- scattered.c ---- */

/* Null unless the read is a gather that is best done lane by lane. */
LLVMValueRef gather_by_lanes(emitter *em, const expr *read);
/* Emits the first few statements if they are such scatters, and gives the number of those. */
int scatter_by_lanes(emitter *em, const statement *const *list, int available);

/* ---- scalable.c: a vector as the first lanes of one of the target's scalable vectors ---- */

/* Whether the target has such vectors, and one of them holds one of this type. */
bool fits_scalable(emitter *em, LLVMTypeRef fixed);
LLVMTypeRef scalable_type(LLVMTypeRef fixed);
LLVMValueRef to_scalable(emitter *em, LLVMValueRef x);
LLVMValueRef from_scalable(emitter *em, LLVMValueRef x, LLVMTypeRef fixed);
/* The predicate of a FIRST_LANES mask, for a vector of this type. */
LLVMValueRef scalable_first_lanes(emitter *em, const expr *mask, LLVMTypeRef fixed);

/* ---- convert.c ---- */

LLVMValueRef emit_cast(emitter *em, ts_type from, ts_type to, LLVMValueRef x);

/* ---- math.c: `type` is f32 or f64 ---- */

LLVMValueRef emit_exp(emitter *em, ts_type type, LLVMValueRef x);
LLVMValueRef emit_log(emitter *em, ts_type type, LLVMValueRef x);
LLVMValueRef emit_tanh(emitter *em, ts_type type, LLVMValueRef x);
LLVMValueRef emit_erf(emitter *em, ts_type type, LLVMValueRef x);
/* FLOOR, CEIL or ROUND. */
LLVMValueRef emit_rounding(emitter *em, opcode op, ts_type type, LLVMValueRef x);

/* ---- trigonometry.c: `type` is f32 or f64 ---- */

/* SIN or COS. */
LLVMValueRef emit_wave(emitter *em, opcode op, ts_type type, LLVMValueRef x);
LLVMValueRef emit_atan(emitter *em, ts_type type, LLVMValueRef x);

/* ---- intrinsics.c ---- */

LLVMValueRef emit_call(emitter *em, const expr *call);

/* ---- memory.c ---- */

/* Of the element at a scalar offset. */
LLVMValueRef emit_address(emitter *em, int64_t id, const expr *offset);
/* Lanes that are masked off read as zero. */
LLVMValueRef emit_read(emitter *em, const expr *read);
/* `mask` is null or a vector: the caller branches on a scalar one. */
void emit_write(emitter *em, const statement *write, const expr *mask);
void emit_prefetch(emitter *em, const statement *prefetch);
/* Advances the loop's pointers, at the end of its body. */
void step_pointers(emitter *em, const open_loop *loop);
