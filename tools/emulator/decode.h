/* Turns the text of an instruction into its operation and the slots of its operands. */
#pragma once

#include "emulator/ptx.h"
#include "emulator/tokens.h"

/* %r<5> is the registers %r0 to %r4. A single register has a count of 0. */
typedef struct register_family {
  token name;
  int count, first_slot;
  ptx_type type;
} register_family;

/* A variable and its address, or a label and the number of an instruction. */
typedef struct symbol {
  token name;
  uint64_t value;
} symbol;

enum { RECENT_CONSTANTS = 251 };

/* The names that a kernel's instructions may use. */
typedef struct decoder {
  scanner *scanner;
  ptx_kernel *kernel;
  register_family *families;
  symbol *variables, *labels, *branches;
  int family_count, variable_count, label_count, branch_count;
  uint16_t unused_bytes; /* of the next instruction */
  constant_slot recent[RECENT_CONSTANTS];
} decoder;

/* Appends the instruction that starts with this token, which has been taken. */
void decode_instruction(decoder *d, token first);
/* Ends the kernel, and points its branches at their labels. */
void decode_finish(decoder *d);
