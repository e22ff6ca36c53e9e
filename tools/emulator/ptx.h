/* A module of PTX, decoded so that running it looks nothing up. */
#pragma once

#include "base/arena.h"
#include "emulator/numbers.h"

enum { LANES = 32, MOST_THREADS = 1024, MOST_OPERANDS = 14, MOST_TYPES = 4, MOST_ADDRESSES = 3 };
/* One bit for each thread of a warp. */
typedef uint32_t lane_set;
#define ALL_LANES UINT32_MAX

/* A slot has a value for each lane. Registers and constants each have one, after these. */
enum { SLOT_SINK, SLOT_THREAD, SLOT_BLOCK, SLOT_THREADS, SLOT_BLOCKS, FIRST_FREE_SLOT };

typedef enum state_space { GENERIC, GLOBAL, SHARED, LOCAL, PARAMETERS } state_space;
/* Addresses of shared and local memory start here, so that 0 is none. */
enum { FIRST_ADDRESS = 1024 };
enum { MOST_PARAMETER_BYTES = 4096 };

/* For a parameter that a signature dictates, or a name that only some formulas use. */
#define UNUSED __attribute__((unused))

typedef struct warp warp;
typedef struct instruction instruction;
typedef void action(warp *w, const instruction *i, lane_set active);

typedef enum control {
  PLAIN,
  BRANCH,
  EXIT,
  MAY_STALL,
  BARRIER,
  WHOLE_WARP,
  NAMED_LANES,
  WARPGROUP
} control;

/* `names` are the spellings without types and vector width, with spaces between. In `operands`, d
 * is a destination, s a source, i a literal, a an address and l a label. D and S stand for as many
 * as the vector width says, and w for the list of a wgmma's sums. */
typedef struct operation {
  const char *names, *operands;
  uint32_t types[MOST_TYPES]; /* the set that each may be from */
  action *run;
  int variant;
  control control;
  bool uses_proxy;
} operation;

typedef struct address_form {
  int64_t offset;
  uint64_t mask; /* of the bits that its base has */
} address_form;

struct instruction {
  action *run;
  control control;
  int variant, width, line;
  int guard; /* a slot, or 0 */
  bool guard_is_negated;
  uint16_t unused_bytes; /* of a load that was widened: a bit for each that does not count */
  ptx_type types[MOST_TYPES];
  int slots[MOST_OPERANDS];
  address_form addresses[MOST_ADDRESSES];
  int literal; /* the operand of that kind, or where a branch goes */
  int columns; /* of a wgmma, which has half as many sums */
  const int *sums;
};

typedef struct constant_slot {
  int slot;
  uint64_t value;
} constant_slot;

/* Where a launch's arguments have it. */
typedef struct ptx_parameter {
  size_t offset, bytes;
} ptx_parameter;

typedef struct ptx_kernel {
  const char *name;
  instruction *code;
  constant_slot *constants;
  ptx_parameter *parameters;
  int length, constant_count, slot_count, parameter_count;
  int most_threads;
  uint64_t parameter_bytes, local_bytes;
  bool has_barriers; /* or anything else at which a warp waits for others */
  bool uses_proxy;   /* the asynchronous one, of the copy engine and of wgmma */
  /* The least that it writes at once, which is the unit of shadow memory. */
  unsigned global_grain, shared_grain;
} ptx_kernel;

/* A piece of global memory. */
typedef struct region {
  char *start;
  size_t bytes;
} region;

typedef struct ptx_module {
  ptx_kernel *kernels;
  region *tables;
  int kernel_count, table_count;
} ptx_module;

/* Fails with the line and the name of what it does not know. */
const ptx_module *ptx_read(arena *a, const char *text);
/* Null if there is none. */
const ptx_kernel *ptx_kernel_named(const ptx_module *m, const char *name);

/* Every instruction that is known. The last entry has no names. */
extern const operation ptx_operations[];
