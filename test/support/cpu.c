/* Runs an image in this process, under qemu, or in the emulator of PTX. */
#include "support/cpu.h"

#include "base/integer.h"
#include "lower/loops.h"
#include "support/job.h"
#include "support/testing.h"

#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static const emulated_cpu cpus[] = {
    {0, "neon", "neoverse-n1", "aarch64", "graviton2"},
    {1, "sve128", "max,sve-default-vector-length=16", "aarch64-sve", "graviton4"},
    {2, "sve256", "max,sve-default-vector-length=32", "aarch64-sve", "graviton3"},
    {3, "sve512", "a64fx", "aarch64-sve", "a64fx"},
    {4, "cuda", NULL, "cuda-sm80", "cuda-sm90"},
};

const emulated_cpu *cpu_emulated(void) {
  const char *name = getenv("TENSORSCHED_CPU");
  for (int i = 0; name && i < COUNT_OF(cpus); i++)
    if (!strcmp(name, cpus[i].name))
      return &cpus[i];
  assert_null(name);
  return NULL;
}

static void emulate(int file) {
  const char *words[] = {"qemu-aarch64", "-cpu", cpu_emulated()->for_qemu, JOB_PROGRAM, NULL};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, file, STDIN_FILENO);
  pid_t pid;
  int status = posix_spawnp(&pid, *words, &actions, NULL, (char *const *)words, environ);
  posix_spawn_file_actions_destroy(&actions);
  assert_int_equal(status, 0);
  assert_int_equal(waitpid(pid, &status, 0), pid);
  assert_int_equal(status, 0);
}

static void run_job(char *bytes, size_t size) {
  if (!cpu_emulated()) {
    job_run((job *)bytes);
    return;
  }
  int file = memfd_create("job", MFD_CLOEXEC);
  assert_int_equal(write(file, bytes, size), size);
  emulate(file);
  assert_int_equal(pread(file, bytes, size, 0), size);
  close(file);
}

void cpu_run(arena *a, const image *code, const span *parameters, bool at_end, bool one_by_one) {
  if (cpu_is_gpu()) {
    emulate_image(a, code, parameters);
    return;
  }
  int phases = code->phase_count, count = code->parameter_count;
  size_t size = sizeof(job) + (size_t)(phases + count) * sizeof(image_phase) + code->code_size;
  for (int i = 0; i < count; i++)
    size += parameters[i].bytes;
  job *j = arena_alloc(a, size, 1);
  *j = (job){phases,
             count,
             (int64_t)code->code_size,
             round_up(code->shared_bytes, BUFFER_ALIGNMENT),
             round_up(code->scratch_bytes, BUFFER_ALIGNMENT),
             at_end,
             one_by_one};
  for (int i = 0; i < phases; i++)
    j->items[i].phase = code->phases[i];
  char *next = code->code_size ? mempcpy(job_code(j), code->code, code->code_size) : job_code(j);
  for (int i = 0; i < count; i++) {
    j->items[phases + i].parameter_bytes = (int64_t)parameters[i].bytes;
    next = mempcpy(next, parameters[i].data, parameters[i].bytes);
  }
  run_job((char *)j, size);
  for (const span *p = parameters + count; p-- > parameters;)
    memcpy(p->data, next -= p->bytes, p->bytes);
}
