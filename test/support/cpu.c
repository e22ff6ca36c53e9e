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
#include <sys/socket.h>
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

/* qemu takes longer to start than most jobs to run, so one serves until a job crashes it. */
static struct {
  pid_t pid;
  int channel, file;
} qemu;

static void start_qemu(void) {
  const char *words[] = {"qemu-aarch64", "-cpu", cpu_emulated()->for_qemu, JOB_PROGRAM, NULL};
  int ends[2];
  assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
  qemu.channel = ends[0];
  qemu.file = memfd_create("job", MFD_CLOEXEC);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, qemu.file, JOB_FILE);
  int status = posix_spawnp(&qemu.pid, *words, &actions, NULL, (char *const *)words, environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  assert_int_equal(status, 0);
}

/* Gives its status. */
static int stop_qemu(void) {
  int status = 0;
  close(qemu.channel);
  close(qemu.file);
  waitpid(qemu.pid, &status, 0);
  qemu.pid = 0;
  return status;
}

__attribute__((destructor)) static void leave_no_child(void) {
  if (qemu.pid)
    stop_qemu();
}

static void run_job(char *bytes, size_t size) {
  if (!cpu_emulated()) {
    job_run((job *)bytes);
    return;
  }
  if (!qemu.pid)
    start_qemu();
  assert_int_equal(pwrite(qemu.file, bytes, size, 0), size);
  if (send(qemu.channel, &size, sizeof size, MSG_NOSIGNAL) != sizeof size ||
      read(qemu.channel, &(char){0}, 1) != 1)
    fail_msg("qemu ended with the status %#x", stop_qemu());
  assert_int_equal(pread(qemu.file, bytes, size, 0), size);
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
