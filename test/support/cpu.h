/* The processor that a test runs its kernels on: this one, or the emulated one in TENSORSCHED_CPU,
 * which may be the GPU "cuda". */
#pragma once

#include "emulator/emulator.h"
#include "target/target.h"

typedef struct emulated_cpu {
  int number;
  const char *name, *for_qemu; /* null for the GPU */
  /* Two targets that it runs: one that many other CPUs run too, and one with all its features. */
  const char *common_target, *own_target;
} emulated_cpu;

/* Null for this machine's own. */
const emulated_cpu *cpu_emulated(void);
static inline bool cpu_is_gpu(void) { return cpu_emulated() && !cpu_emulated()->for_qemu; }

typedef host_buffer span;
#define SPAN_OF(object) ((span){&(object), sizeof(object)})

/* Runs the image on copies of the parameters, which it then copies back. job.h has the flags. */
void cpu_run(arena *a, const image *code, const span *parameters, bool at_end, bool one_by_one);
