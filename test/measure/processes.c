/* Compilers as child processes: found, started, replaced, cancelled and ended. */
#include "measure/compile_request.h"
#include "measure/fixtures.h"
#include "measure/process.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static void remove_path(void *path) { assert_int_equal(remove(path), 0); }

/* A directory whose compiler is this shell script. */
static helper_options scripted(arena *a, const char *script) {
  char *directory = mkdtemp(arena_format(a, "%s/helpers-XXXXXX", SCRATCH));
  assert_non_null(directory);
  arena_defer(a, remove_path, directory);
  char *path = arena_format(a, "%s/" COMPILER_NAME, directory);
  int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0700);
  arena_defer(a, remove_path, path);
  assert_true(dprintf(file, "#!/bin/sh\n%s\n", script) > 0);
  close(file);
  return (helper_options){.directory = directory};
}

static compiler_pool *scripted_pool(arena *a, const char *script, int processes) {
  helper_options options = scripted(a, script);
  return compiler_pool_create(a, &options, processes);
}

#define RUN_FAKE "exec '" FAKE_COMPILER "'"

static compilation job_for(arena *a, const char *trace) {
  target *baseline = NEW(a, target);
  *baseline = target_named(a, "x86-64");
  return (compilation){.program = copy_program(a), .trace = trace, .target = baseline};
}

static compilation compile_one(arena *a, compiler_pool *pool, const char *trace) {
  compilation job = job_for(a, trace);
  compile_all(a, pool, &job, 1);
  return job;
}

/* The fake's code is its trace, and then its process id. */
static pid_t compiler_of(compilation job) {
  assert_int_equal(job.outcome, TS_MEASURED);
  const char *code = (const char *)job.image.code;
  assert_memory_equal(code, job.trace, strlen(job.trace));
  return (pid_t)strtol(code + strlen(job.trace), NULL, 10);
}

ARENA_TEST(a_pool_shares_out_jobs_and_keeps_its_compilers) {
  compiler_pool *pool = scripted_pool(a, RUN_FAKE, 2);
  compilation jobs[9];
  for (int i = 0; i < COUNT_OF(jobs); i++)
    jobs[i] = job_for(a, arena_format(a, "job%d", i));
  compile_all(a, pool, jobs, COUNT_OF(jobs));
  pid_t first = compiler_of(jobs[0]), second = compiler_of(jobs[1]);
  assert_int_not_equal(first, second);
  for (int i = 0; i < COUNT_OF(jobs); i++)
    assert_true(compiler_of(jobs[i]) == first || compiler_of(jobs[i]) == second);
  assert_int_equal(compiler_of(compile_one(a, pool, "later")), first);
  assert_int_equal(getpgid(first), first);
}

static void survive_every_fault(arena *a, void *death) {
  const char *faults[][2] = {{"abort", "cannot select"},
                             {"garbage", "no frame"},
                             {"truncated", "the answer is truncated"},
                             {"hang", "no answer in 200 ms"}};
  compilation jobs[2 * COUNT_OF(faults)];
  for (int i = 0; i < COUNT_OF(jobs); i++) {
    jobs[i] = job_for(a, i % 2 ? "fine" : faults[i / 2][0]);
    jobs[i].timeout_seconds = strcmp(jobs[i].trace, "hang") == 0 ? 0.2 : 0;
  }
  compile_all(a, scripted_pool(a, RUN_FAKE, 2), jobs, COUNT_OF(jobs));
  for (int i = 0; i < COUNT_OF(jobs); i += 2) {
    assert_int_equal(jobs[i].outcome, jobs[i].timeout_seconds > 0 ? TS_TIMED_OUT : TS_REFUSED);
    assert_contains(jobs[i].message, faults[i / 2][1]);
    assert_true(compiler_of(jobs[i + 1]) > 0);
  }
  assert_contains(jobs[0].message, death);
}

TEST(a_compiler_that_dies_hangs_or_babbles_costs_one_job_and_leaves_no_child) {
  assert_succeeds(survive_every_fault, "died of signal 6");
  assert_no_children();
}

TEST(a_host_may_ignore_sigchld) {
  (void)signal(SIGCHLD, SIG_IGN);
  assert_succeeds(survive_every_fault, "died");
  (void)signal(SIGCHLD, SIG_DFL);
  assert_no_children();
}

static void do_nothing(int number) { (void)number; }

TEST(a_hang_ends_although_a_timer_of_the_hosts_interrupts_every_wait) {
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = do_nothing}, NULL);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
  assert_succeeds(survive_every_fault, "died of signal 6");
  setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

ARENA_TEST(a_job_that_gets_its_compiler_killed_twice_is_out_of_resources) {
  compiler_pool *pool = scripted_pool(a, RUN_FAKE, 1);
  assert_int_equal(compile_one(a, pool, "killed").outcome, TS_OUT_OF_RESOURCES);
  assert_true(compiler_of(compile_one(a, pool, "fine")) > 0);
}

ARENA_TEST(a_compiler_that_is_killed_while_idle_is_replaced_unnoticed) {
  compiler_pool *pool = scripted_pool(a, RUN_FAKE, 1);
  pid_t killed = compiler_of(compile_one(a, pool, "before"));
  assert_int_equal(kill(killed, SIGKILL), 0);
  assert_int_equal(waitid(P_PID, (id_t)killed, &(siginfo_t){0}, WEXITED | WNOWAIT), 0);
  assert_int_not_equal(compiler_of(compile_one(a, pool, "after")), killed);
}

ARENA_TEST(a_helper_inherits_neither_signal_settings_nor_descriptors) {
  sigset_t blocked, before;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGTERM);
  sigprocmask(SIG_BLOCK, &blocked, &before);
  (void)signal(SIGTERM, SIG_IGN);
  int leaked = dup(STDERR_FILENO);
  pid_t pid = compiler_of(compile_one(a, scripted_pool(a, RUN_FAKE, 1), "fine"));
  (void)signal(SIGTERM, SIG_DFL);
  sigprocmask(SIG_SETMASK, &before, NULL);
  close(leaked);
  assert_int_equal(access(arena_format(a, "/proc/%d/fd/%d", pid, leaked), F_OK), -1);
  siginfo_t end;
  kill(pid, SIGTERM);
  assert_int_equal(waitid(P_PID, (id_t)pid, &end, WEXITED | WNOWAIT), 0);
  assert_int_equal(end.si_status, SIGTERM);
}

static bool after_a_few_asks(void *asks) { return ++*(int *)asks == 5; }

ARENA_TEST(a_wait_is_cancelled_and_the_pool_works_afterwards) {
  helper_options options = scripted(a, RUN_FAKE);
  options.cancelled = after_a_few_asks;
  options.user = NEW(a, int);
  compiler_pool *pool = compiler_pool_create(a, &options, 2);
  compilation jobs[] = {job_for(a, "hang"), job_for(a, "hang"), job_for(a, "fine")};
  compile_all(a, pool, jobs, COUNT_OF(jobs));
  for (int i = 0; i < COUNT_OF(jobs); i++)
    assert_int_equal(jobs[i].outcome, TS_CANCELLED);
  assert_true(compiler_of(compile_one(a, pool, "fine")) > 0);
}

ARENA_TEST(a_busy_helper_exits_when_its_parent_is_gone) {
  helper_options options = scripted(a, RUN_FAKE);
  process *p = process_create(a, &options, COMPILER_NAME);
  compilation job = job_for(a, "orphan");
  writer w = {.arena = a};
  compile_request_write(&w, &(compile_request){*job.target, job.program, job.trace});
  process_begin(a, p, 60);
  process_send(p, MESSAGE_COMPILE, w.data, w.size);
  process_receive_data(p, NULL, 0);
  assert_int_equal(p->fault, TS_MEASURED);
  /* This closes the channel, as the death of this process would. */
  dup2(p->errors, p->channel);
  siginfo_t end;
  assert_int_equal(waitid(P_PID, (id_t)p->pid, &end, WEXITED | WNOWAIT), 0);
  assert_int_equal(end.si_code, CLD_EXITED);
}

static void compile_with_script(arena *a, void *script) {
  compile_one(a, scripted_pool(a, script, 1), "fine");
}

TEST(a_program_that_is_not_our_compiler_is_refused_by_name) {
  assert_fails(compile_with_script, "echo Welcome to this machine; exec cat", TS_ERROR_HELPER,
               "talked nonsense");
  assert_fails(compile_with_script, "echo libLLVM is missing >&2; exit 127", TS_ERROR_HELPER,
               "exited with status 127: libLLVM is missing");
  assert_fails(compile_with_script, "exec '" HELPERS "/" RUNNER_NAME "'", TS_ERROR_HELPER,
               "is " RUNNER_NAME);
  assert_no_children();
}

static void greet_with_version_99(arena *a, void *unused) {
  (void)unused;
  writer hello = {.arena = a}, frame = {.arena = a}, script = {.arena = a};
  write_u32(&hello, 99);
  write_string(&hello, COMPILER_NAME " " TS_VERSION);
  frame_header header = answer_header(MESSAGE_HELLO, hello.data, hello.size);
  write_bytes(&frame, &header, sizeof header);
  write_bytes(&frame, hello.data, hello.size);
  write_format(&script, "printf '");
  for (size_t i = 0; i < frame.size; i++)
    write_format(&script, "\\%03o", (unsigned char)frame.data[i]);
  write_format(&script, "'; exec cat");
  compile_with_script(a, script.data);
}

TEST(another_version_of_the_protocol_is_refused_by_name) {
  assert_fails(greet_with_version_99, NULL, TS_ERROR_HELPER, "with protocol 99");
}

static void find_in(arena *a, void *directory) {
  helper_find(a, &(helper_options){.directory = directory}, RUNNER_NAME);
}

ARENA_TEST(helpers_are_found_by_option_then_variable_then_from_the_binary) {
  unsetenv(HELPERS_VARIABLE);
  assert_contains(helper_find(a, &(helper_options){0}, RUNNER_NAME), "tools/" RUNNER_NAME);
  setenv(HELPERS_VARIABLE, SCRATCH "/nowhere", 1);
  assert_fails(find_in, NULL, TS_ERROR_HELPER, RUNNER_NAME " in " SCRATCH "/nowhere");
  assert_succeeds(find_in, HELPERS);
  setenv(HELPERS_VARIABLE, HELPERS, 1);
  assert_fails(find_in, SCRATCH "/elsewhere", TS_ERROR_HELPER, "elsewhere");
  unsetenv(HELPERS_VARIABLE);
}

ARENA_TEST(the_real_compiler_compiles_refuses_and_disassembles) {
  compiler_pool *pool = compiler_pool_create(a, &(helper_options){.directory = HELPERS}, 1);
  compilation bad = compile_one(a, pool, "tensorsched-trace 1\nno_such_primitive 1\n"),
              good = compile_one(a, pool, NULL);
  assert_int_equal(bad.outcome, TS_REFUSED);
  assert_contains(bad.message, "no_such_primitive");
  assert_int_equal(good.outcome, TS_MEASURED);
  assert_int_equal(good.image.parameter_count, 2);
  assert_contains(compiler_disassemble(a, pool, &good.image, good.target), "ret");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_pool_shares_out_jobs_and_keeps_its_compilers),
      cmocka_unit_test(a_compiler_that_dies_hangs_or_babbles_costs_one_job_and_leaves_no_child),
      cmocka_unit_test(a_host_may_ignore_sigchld),
      cmocka_unit_test(a_hang_ends_although_a_timer_of_the_hosts_interrupts_every_wait),
      cmocka_unit_test(a_job_that_gets_its_compiler_killed_twice_is_out_of_resources),
      cmocka_unit_test(a_compiler_that_is_killed_while_idle_is_replaced_unnoticed),
      cmocka_unit_test(a_helper_inherits_neither_signal_settings_nor_descriptors),
      cmocka_unit_test(a_wait_is_cancelled_and_the_pool_works_afterwards),
      cmocka_unit_test(a_busy_helper_exits_when_its_parent_is_gone),
      cmocka_unit_test(a_program_that_is_not_our_compiler_is_refused_by_name),
      cmocka_unit_test(another_version_of_the_protocol_is_refused_by_name),
      cmocka_unit_test(helpers_are_found_by_option_then_variable_then_from_the_binary),
      cmocka_unit_test(the_real_compiler_compiles_refuses_and_disassembles),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
