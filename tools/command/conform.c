/* `tensorsched conform`: runs each check of a measurer or a runner in a process of its own, so that
 * one which crashes or hangs is reported. */
#include "base/clock.h"
#include "conformance.h"
#include "describe.h"
#include "measure/child.h"

#include <math.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { POLL_MILLISECONDS = 5 };

typedef struct request {
  subject subject;
  const char *only; /* the name of the one check to run, or null */
  bool json;
} request;

typedef enum verdict { UNFINISHED, PASSED, FAILED, SKIPPED } verdict;
static const char *const verdict_names[] = {
    [PASSED] = "passed", [FAILED] = "failed", [SKIPPED] = "skipped"};

/* In memory that the check's process shares. */
typedef struct sheet {
  const conformance_check *check;
  const subject *subject;
  _Atomic double deadline;
  bool applies;
  verdict verdict;
  ts_error error;
} sheet;

static const char *parse_check(const char *name) {
  for (const conformance_check *c = conformance_checks; c->name; c++)
    if (!strcmp(c->name, name))
      return name;
  usage_fail("there is no check \"%s\"; without --check, conform lists them all", name);
}

static request parse_request(const arguments *given) {
  enum { PLUGIN = 1, RUNNER, TARGET, CHECK, JSON };
  static const struct option options[] = {
      {"plugin", required_argument, NULL, PLUGIN}, {"runner", required_argument, NULL, RUNNER},
      {"target", required_argument, NULL, TARGET}, {"check", required_argument, NULL, CHECK},
      {"json", no_argument, NULL, JSON},           {0},
  };
  request r = {0};
  int subjects = 0;
  for (int option; (option = next_option(given, ":", options)) != -1;) {
    subjects += option == PLUGIN || option == RUNNER;
    switch (option) {
    case PLUGIN: r.subject.plugin = optarg; break;
    case RUNNER: r.subject.runner = optarg; break;
    case TARGET: r.subject.target = optarg; break;
    case CHECK: r.only = parse_check(optarg); break;
    case JSON: r.json = true; break;
    }
  }
  if (subjects != 1 || optind < given->count)
    usage_fail("conform takes one --plugin FILE.so or one --runner COMMAND");
  return r;
}

/* ---- One check ---- */

static void perform(arena *a, void *data) {
  sheet *s = data;
  s->applies = conformance_perform(a, s->check, s->subject, &s->deadline);
}

/* The verdict comes last, since a measurer may also crash in its `destroy`. */
static _Noreturn void sit(sheet *s) {
  setpgid(0, 0);
  /* A plugin could ignore SIGTERM, and a runner that is still starting must be ended first. */
  prctl(PR_SET_PDEATHSIG, s->subject->runner ? SIGTERM : SIGKILL);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  dup2(STDERR_FILENO, STDOUT_FILENO); /* what a plugin prints must not mix with the report */
  arena a = {0};
  ts_status status = arena_try(&a, perform, s, &s->error);
  arena_release(&a);
  if (status == TS_OK && !s->applies)
    error_set(&s->error, TS_OK, "an emulator is never timed");
  s->verdict = status != TS_OK ? FAILED : s->applies ? PASSED : SKIPPED;
  _exit(fflush(stdout) != 0);
}

static bool has_ended(pid_t pid) {
  siginfo_t state = {0};
  return waitid(P_PID, (id_t)pid, &state, WEXITED | WNOHANG | WNOWAIT) != 0 || state.si_pid;
}

static void supervise(arena *a, sheet *s) {
  pid_t pid = fflush(stdout) ? -1 : fork();
  if (pid < 0)
    arena_fail(a, TS_ERROR_IO, "cannot start a process for a check: %m");
  if (!pid)
    sit(s);
  bool ended;
  while (!(ended = has_ended(pid)) && clock_seconds() < s->deadline)
    poll(NULL, 0, POLL_MILLISECONDS);
  int status = child_kill(pid);
  if (s->verdict != UNFINISHED)
    return;
  s->verdict = FAILED;
  if (!ended)
    error_set(&s->error, TS_ERROR_CALLBACK, "it did not return, and would have hung the tuning");
  else
    error_set(&s->error, TS_ERROR_CALLBACK, "it ended the tuning process: %s",
              status >= 0 && WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "an exit");
}

/* ---- All of them ---- */

static void unmap_sheet(void *s) { munmap(s, sizeof(sheet)); }

static const sheet *run_check(arena *a, const request *r, const conformance_check *check) {
  sheet *s = mmap(NULL, sizeof *s, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (s == MAP_FAILED)
    arena_fail(a, TS_ERROR_MEMORY, "cannot map memory for a check: %m");
  arena_defer(a, unmap_sheet, s);
  *s = (sheet){check, &r->subject, INFINITY};
  supervise(a, s);
  return s;
}

static void print_sheet(const sheet *s) {
  printf("%-7s %-9s %s\n", verdict_names[s->verdict], s->check->name, s->check->claim);
  if (s->verdict != PASSED)
    printf("%17s %s\n", "", s->error.message);
}

static void report_json(arena *a, const sheet *const *sheets, int count, bool conforms) {
  json_t *checks = json_array();
  for (const sheet *const *s = sheets; s < sheets + count; s++)
    json_array_append_new(
        checks,
        json_pack("{ss ss so}", "name", (*s)->check->name, "verdict", verdict_names[(*s)->verdict],
                  "message",
                  (*s)->verdict == PASSED ? json_null() : text_json(a, (*s)->error.message)));
  print_json(a, json_pack("{sb so}", "conforms", conforms, "checks", checks));
}

void command_conform(arena *a, const arguments *given) {
  request r = parse_request(given);
  const sheet **sheets = NULL;
  int count = 0, failed = 0;
  for (const conformance_check *check = conformance_checks; check->name; check++) {
    if (r.only && strcmp(r.only, check->name) != 0)
      continue;
    const sheet *s = run_check(a, &r, check);
    /* What does not even start would fail every other check in the same way. */
    if (s->verdict == FAILED && !check->perform)
      arena_fail(a, TS_ERROR_INVALID, "%s", s->error.message);
    PUSH(a, sheets, count, s);
    failed += s->verdict == FAILED;
    if (!r.json)
      print_sheet(s);
  }
  if (r.json)
    report_json(a, sheets, count, !failed);
  if (failed)
    arena_fail(a, TS_ERROR_CALLBACK, "%d of %d checks failed", failed, count);
}
