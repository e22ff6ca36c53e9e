/* Replays and lowers a trace, after following its "# fusion" and "# graph" lines. An input's first
 * two bytes choose the program and the target. */
#include "schedule/trace.h"
#include "fuzz/harness.h"
#include "fuzz/mutate.h"
#include "lower/lower.h"
#include "lower/random_schedule.h"
#include "superopt/formulas.h"
#include "superopt/offer.h"
#include "support/random_program.h"
#include "support/testing.h"

#include <math.h>
#include <string.h>

enum { PROGRAMS = FORMULA_KINDS + 12 };
static const char *const targets[] = {"x86-64-v3", "aarch64-sve", "cuda-sm90a"};

static const program *program_numbered(arena *a, int number) {
  random_state r = {(uint64_t)number};
  return number < FORMULA_KINDS ? build_formula(a, number, 9, 40, 11, &r)->program
                                : random_program(a, &r);
}

static const menu *menu_of(arena *a, const program *p) {
  return menu_create(a, p, (menu_options){TS_FUSION_SOLVED});
}

static const planned_kernel *last_kernel(const plan *p) { return &p->kernels[p->kernel_count - 1]; }

static void parse(reader *input) {
  arena *a = input->arena;
  const uint8_t *choice = read_bytes(input, 2);
  const program *p = program_numbered(a, choice[0] % PROGRAMS);
  target t = target_named(a, targets[choice[1] % COUNT_OF(targets)]);
  const char *trace = rest_as_text(input);
  if (strstr(trace, "# fusion ") || strstr(trace, "# graph ")) {
    const menu *m = offer_by_recipes(a, menu_of(a, p), &trace, 1);
    p = last_kernel(menu_plan_by_marks(a, m, &trace, 1))->program;
  }
  const char *written = schedule_trace(trace_replay(a, p, trace, NULL));
  require_that(!strcmp(written, schedule_trace(trace_replay(a, p, written, NULL))),
               "a schedule's own trace replays to itself");
  lower(a, p, trace, &t, NULL);
}

static void add_trace(arena *a, corpus *seeds, int number, int on, const char *trace) {
  writer w = {a};
  write_bytes(&w, (uint8_t[]){(uint8_t)number, (uint8_t)on}, 2);
  write_format(&w, "%s", trace);
  PUSH(a, seeds->items, seeds->count, w);
}

static void add_seed(arena *a, corpus *seeds, int number, int on, const planned_kernel *k) {
  const char *trace = analytic_trace(a, k->program, &(setting){target_named(a, targets[on]), 2});
  add_trace(a, seeds, number, on, arena_format(a, "%s%s", trace, k->mark ? k->mark : ""));
}

static void add_discoveries(arena *a, corpus *seeds, int number, int on) {
  tuning_request request = {.target = target_named(a, targets[on]), .threads = 2};
  const menu *m = offer_discoveries(a, menu_of(a, program_numbered(a, number)), &request,
                                    &(superopt_options){INFINITY});
  for (int i = 0; i < m->count; i++) {
    if (!m->items[i].discovery || m->items[i].makes.items[0] != m->whole->outputs[0])
      continue;
    int *makers = COPY_ARRAY(a, int, m->greedy_makers, m->whole->tensor_count);
    makers[m->whole->outputs[0]] = i;
    add_seed(a, seeds, number, on, last_kernel(menu_plan(a, m, makers)));
  }
}

static void seed(arena *a, corpus *seeds) {
  for (int number = 0; number < PROGRAMS; number++) {
    int on = number % COUNT_OF(targets);
    const program *p = program_numbered(a, number);
    add_seed(a, seeds, number, on, &(planned_kernel){.program = p});
    target cpu = target_named(a, targets[0]);
    add_trace(a, seeds, number, 0, random_trace(a, p, &cpu, &(random_state){(uint64_t)number}));
    if (number < FORMULA_KINDS)
      add_discoveries(a, seeds, number, on);
  }
}

const harness trace_harness = {"trace", parse, seed, mutate_text};
