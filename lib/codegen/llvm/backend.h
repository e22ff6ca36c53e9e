/* What an architecture tells the shared emitter about itself. */
#pragma once

#include "lower/loops.h"
#include "target/target.h"

#include <llvm-c/TargetMachine.h>

typedef struct backend backend;
typedef struct emitter emitter;

enum { DOT_WIDTHS = 3 };

/* A target in LLVM's terms. Nothing in it comes from the machine that compiles. */
typedef struct machine {
  const backend *backend;
  const target *target;
  const char *cpu, *features;
  int least_scale, most_scale; /* the range of LLVM's vscale, or zeros with no scalable vectors */
  /* Where these are false LLVM would call a library, so the emitter writes the arithmetic out. */
  bool converts_f16, rounds_floats;
  /* Whether LLVM would draw neighbouring vector loads together. In an unrolled reduction that loads
   * the next step's operands early, and spills accumulators, so the loads are made volatile. */
  bool clusters_loads;
  /* Whether LLVM would go from f64 straight to f16, by a library call, for the sign of a copysign.
   */
  bool merges_narrowings;
  /* Whether LLVM 22 would store a truncated value at its former width, if the mask has one lane. */
  bool overwrites_lone_lanes;
  /* Whether a masked store costs more than a few plain ones, as it does on AMD before AVX-512. */
  bool masks_stores_slowly;
  /* Whether LLVM 19 would round a vector of 64-bit integers to f64 on its way to f32. */
  bool rounds_twice;
  /* LLVM's intrinsics on 4, 8 and 16 lanes, or nulls: for OP_PAIR_DOT, and for the saturated halves
   * of OP_SHORT_QUAD_DOT. */
  const char *pair_dots[DOT_WIDTHS], *short_dots[DOT_WIDTHS];
  /* The intrinsic for x * 2^n on 16 lanes of f32, or null. It takes x, n, the lanes to keep where a
   * mask is false, that mask, and a rounding mode. */
  const char *scale_by_power;
} machine;

typedef struct relocation {
  uint32_t type;     /* as in the architecture's ELF supplement */
  uint64_t position; /* the offset in the image to patch */
  int64_t referent;  /* the offset in the image of the symbol, plus the addend */
} relocation;

/* What a GPU does otherwise than a CPU. */
typedef struct gpu_backend {
  const char *clean_up_passes; /* of LLVM, after the usual ones */
  LLVMValueRef (*declare_phase)(emitter *em, const phase *p, const char *name);
  LLVMValueRef (*block_number)(emitter *em);
  LLVMValueRef (*locate_buffer)(emitter *em, const buffer *b);
  /* OP_THREAD, and the operations of lower/warps.h. */
  LLVMValueRef (*emit_operation)(emitter *em, const expr *e);
  /* A barrier, a commit or a wait. */
  void (*emit_signal)(emitter *em, const statement *s);
  /* Starts a write to a pipelined buffer as an asynchronous copy. False if it cannot be one. */
  bool (*start_copy)(emitter *em, const statement *write);
} gpu_backend;

struct backend {
  architecture architecture;
  const char *triple;
  LLVMCodeModel code_model;
  const gpu_backend *gpu; /* null for a CPU */
  /* Registers the architecture with LLVM. */
  void (*start)(void);
  /* For LLVM's command line, ended by a null. */
  const char *const *options;
  /* For every function: a name and its value in turn, ended by a null. */
  const char *const *attributes;
  machine (*describe)(arena *a, const target *t);
  /* Patches the image. False if the type is unknown, or depends on where the image is loaded. */
  bool (*relocate)(uint8_t *code, relocation r);

  /* The next two emit the architecture's own instruction, or else give null, and the emitter then
   * says the same in plain terms. The last two are called only where target_indexes_rows. */

  /* sum + op(x, y), where op_accumulates. */
  LLVMValueRef (*add_dot)(emitter *em, opcode op, LLVMValueRef sum, LLVMValueRef x, LLVMValueRef y);
  /* sum + x * group[lane], where `group` has INDEXED_LANES of f32. */
  LLVMValueRef (*add_indexed)(emitter *em, LLVMValueRef sum, LLVMValueRef x, LLVMValueRef group,
                              int lane);
  /* Is called at the top of a loop that keeps up to so many of those groups. */
  void (*make_room_for_groups)(emitter *em, int groups);
};
