/* What the library itself may ask of a builder and of a ts_program, beyond tensorsched.h. */
#pragma once

#include "ir/program.h"

#include <tensorsched/tensorsched.h>

struct ts_program {
  arena arena; /* owns everything below */
  const program *program;
  ts_tensor_info *inputs, *outputs;
  uint32_t input_count, output_count;
  const struct family *family; /* if dimensions have ranges; `program` is then its largest */
};

/* It points into the tensor. */
ts_tensor_info tensor_info_of(const tensor *t);

/* OP_COUNT for what is no operation. TS_GT and TS_GE give OP_LT and OP_LE. */
opcode opcode_of(ts_op op);

/* Hands out the valid program that `make` returns, which must live in the arena that it gets. */
ts_status program_publish(const program *(*make)(arena *a, void *data), void *data,
                          ts_program **result, ts_error *error);

/* Has the program destroyed when the arena is released. */
void program_defer(arena *a, ts_program *program);

/* All that follow accept a null builder, and one that has latched an error. */

/* The latched error, or null if there is none. */
const ts_error *builder_error(const ts_builder *b);

/* The tensor's name, role, type, shape and data, which live as long as the builder. Gives null once
 * an error is latched, as one is if `id` names no tensor. */
const tensor *builder_tensor(ts_builder *b, ts_tensor id);
/* The memory that it has taken so far. */
int64_t builder_bytes(const ts_builder *b);
/* The type of an expression, or 0 once an error is latched. */
ts_type builder_type(ts_builder *b, ts_expr id);
/* The temporaries that are made from now on get this name and this source. Both are copied. */
void builder_label(ts_builder *b, const char *name, const char *source);
/* As ts_constant. Once builder_start_borrowing was called, the data is not copied, and must outlive
 * the program. */
ts_tensor builder_lasting_constant(ts_builder *b, const char *name, ts_type type, const shape *s,
                                   const void *data);
void builder_start_borrowing(ts_builder *b);

/* Lets the builder go on after an error. What was made before it stays valid. */
void builder_forgive(ts_builder *b);
