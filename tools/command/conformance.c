/* What a measurer or a runner must do, as checks that each try it on a few kernels. */
#include "conformance.h"

#include "api/request.h"
#include "base/clock.h"
#include "base/integer.h"
#include "describe.h"
#include "interrupts.h"
#include "ir/builder.h"
#include "measure/judge.h"
#include "plugins.h"

/* The sides of two products, of which the second has 512 times the work of the first. */
enum { SMALL_SIDE = 24, LARGE_SIDE = 192, LEAST_GROWTH = 4 };
enum { MOST_IN_FLIGHT = 256 };
/* For the start or any one step; for a kernel that never ends; and for giving that up. */
static const double STEP_SECONDS = 120, ENDLESS_SECONDS = 0.5, GIVING_UP_SECONDS = 5;
/* No device does more. */
static const double MOST_OPERATIONS_PER_SECOND = 1e14;

typedef struct specimen {
  const program *program;
  reference *reference;
  const image *right;
} specimen;

struct examination {
  judge_options options;
  judge *judge;
  bool timed;
  _Atomic double *deadline;
  specimen small;
};

/* ---- Kernels ---- */

static const program *product(arena *a, int64_t side, bool negated) {
  float *weights = NEW_ARRAY(a, float, side *side);
  for (int64_t i = 0; i < side * side; i++)
    weights[i] = (float)(i % 7) - 2.5F;
  ts_builder *b = ts_builder_create();
  ts_tensor x = ts_input(b, "x", TS_F32, 2, (int64_t[]){side, side});
  ts_tensor w = ts_constant(b, "w", TS_F32, 2, (int64_t[]){side, side}, weights);
  ts_expr i = ts_axis(b, side), j = ts_axis(b, side), r = ts_axis(b, side);
  ts_expr term = ts_mul(b, TS_AT(b, x, i, r), TS_AT(b, w, r, j));
  ts_output(b, "y", TS_COMPUTE(b, TS_SUM(b, negated ? ts_unary(b, TS_NEG, term) : term, r), i, j));
  ts_program *made;
  ts_error error = {0};
  if (ts_builder_finish(b, &made, &error) != TS_OK)
    arena_raise(a, &error);
  program_defer(a, made);
  return made->program;
}

static const image *compile(arena *a, const examination *e, const program *p) {
  compilation *job = NEW(a, compilation);
  *job = (compilation){p, NULL, &e->options.target};
  compile_all(a, e->options.compilers, job, 1);
  if (job->outcome != TS_MEASURED)
    arena_fail(a, TS_ERROR_HELPER, "cannot compile a kernel: %s", job->message);
  return &job->image;
}

static specimen specimen_of(arena *a, const examination *e, int64_t side) {
  const program *p = product(a, side, false);
  return (specimen){p, reference_create(a, e->judge, p), compile(a, e, p)};
}

/* The small kernel, with every four bytes of its code replaced by these. */
static const image *overwritten(arena *a, const examination *e, const char *word) {
  image *i = COPY_ARRAY(a, image, e->small.right, 1);
  uint8_t *code = NEW_ARRAY(a, uint8_t, i->code_size);
  for (size_t at = 0; at < i->code_size; at++)
    code[at] = (uint8_t)word[at % 4];
  i->code = code;
  return i;
}

/* The small kernel for a GPU, with one thread that does nothing but this. */
static const image *with_body(arena *a, const examination *e, const char *body) {
  static const image_phase phase = {.tasks = 1, .threads = 1};
  image *i = COPY_ARRAY(a, image, e->small.right, 1);
  writer w = {.arena = a};
  write_format(&w, ".version 7.0\n.target sm_80\n.address_size 64\n.visible .entry phase0(");
  for (int p = 0; p <= i->parameter_count; p++)
    write_format(&w, "%s.param .u64 p%d", p ? ", " : "", p);
  write_format(&w, ")\n{\n%s\nret;\n}\n", body);
  i->code = (const uint8_t *)w.data;
  i->code_size = i->text_size = w.size + 1;
  i->phases = &phase;
  i->phase_count = 1;
  return i;
}

static const image *crashing(arena *a, const examination *e) {
  return target_is_gpu(&e->options.target) ? with_body(a, e, "trap;")
                                           : overwritten(a, e, "\xff\xff\xff\xff");
}

/* Each is a jump to itself. */
static const image *spinning(arena *a, const examination *e) {
  switch (e->options.target.architecture) {
  case ARCHITECTURE_X86_64: return overwritten(a, e, "\xeb\xfe\xeb\xfe");
  case ARCHITECTURE_AARCH64: return overwritten(a, e, "\x00\x00\x00\x14");
  default: return with_body(a, e, "again:\nbra.uni again;");
  }
}

/* ---- Trials ---- */

static void try_all(arena *a, examination *e, const specimen *s, candidate *candidates, int count,
                    double seconds) {
  *e->deadline = clock_seconds() + seconds;
  (e->timed ? judge_measure : judge_check)(a, s->reference, candidates, count);
  *e->deadline = clock_seconds() + STEP_SECONDS;
  const runner_pool *pool = e->options.runners;
  if (pool && !pool_size(pool, false))
    arena_raise(a, &pool->loss);
}

static void expect(arena *a, const candidate *c, ts_outcome outcome, const char *what) {
  const ts_measurement *m = &c->measurement;
  if (m->outcome != outcome)
    arena_fail(a, TS_ERROR_CALLBACK, "%s ended as %s, and not as %s%s%s", what,
               outcome_name(m->outcome), outcome_name(outcome), m->message ? ": " : "",
               m->message ? m->message : "");
}

static candidate try_right(arena *a, examination *e, const specimen *s, const char *what) {
  candidate c = {s->right};
  try_all(a, e, s, &c, 1, STEP_SECONDS);
  expect(a, &c, TS_MEASURED, what);
  return c;
}

/* The first right kernel leaves right outputs on the device, for the faulty one to inherit. */
static void try_between_right_ones(arena *a, examination *e, candidate faulty, double seconds,
                                   ts_outcome outcome, const char *what) {
  try_right(a, e, &e->small, "a right kernel");
  try_all(a, e, &e->small, &faulty, 1, seconds);
  expect(a, &faulty, outcome, what);
  try_right(a, e, &e->small, arena_format(a, "a right kernel after %s", what));
}

/* ---- The checks ---- */

static void check_right(arena *a, examination *e) { try_right(a, e, &e->small, "a right kernel"); }

static void check_wrong(arena *a, examination *e) {
  candidate wrong = {compile(a, e, product(a, SMALL_SIDE, true))};
  try_between_right_ones(a, e, wrong, STEP_SECONDS, TS_WRONG_RESULT, "a wrong kernel");
}

static void check_unwritten(arena *a, examination *e) {
  image *idle = COPY_ARRAY(a, image, e->small.right, 1);
  idle->phase_count = 0;
  try_between_right_ones(a, e, (candidate){idle}, STEP_SECONDS, TS_WRONG_RESULT,
                         "a kernel that writes nothing");
}

static void check_crash(arena *a, examination *e) {
  candidate invalid = {crashing(a, e)};
  try_between_right_ones(a, e, invalid, STEP_SECONDS, TS_CRASHED, "a kernel that crashes");
}

static void check_hang(arena *a, examination *e) {
  const runner_pool *pool = e->options.runners;
  candidate endless = {spinning(a, e),
                       .timeout_seconds =
                           ENDLESS_SECONDS / (pool ? member_slowness(pool->members) : 1)};
  try_between_right_ones(a, e, endless, pool ? STEP_SECONDS : ENDLESS_SECONDS + GIVING_UP_SECONDS,
                         TS_TIMED_OUT, "a kernel that never ends");
}

static void check_samples(arena *a, examination *e) {
  specimen large = specimen_of(a, e, LARGE_SIDE);
  candidate quick = try_right(a, e, &e->small, "a small kernel");
  candidate slow = try_right(a, e, &large, "a large kernel");
  if (slow.seconds > slow.trial_seconds ||
      slow.seconds * MOST_OPERATIONS_PER_SECOND < (double)program_operations(large.program))
    arena_fail(a, TS_ERROR_CALLBACK,
               "the samples are not in seconds: their median is %g, in a trial of %g s",
               slow.seconds, slow.trial_seconds);
  if (slow.seconds < LEAST_GROWTH * quick.seconds)
    arena_fail(a, TS_ERROR_CALLBACK,
               "the samples do not grow with the work: %g s, and %g s for 512 times as much",
               quick.seconds, slow.seconds);
}

static void check_capacity(arena *a, examination *e) {
  const image *wrong = compile(a, e, product(a, SMALL_SIDE, true));
  int count = 2 * (int)min64(judge_capacity(e->judge), MOST_IN_FLIGHT) + 1;
  candidate *candidates = NEW_ARRAY(a, candidate, count);
  for (int i = 0; i < count; i++)
    candidates[i].image = i % 3 == 1 ? wrong : e->small.right;
  try_all(a, e, &e->small, candidates, count, STEP_SECONDS);
  for (int i = 0; i < count; i++)
    expect(a, &candidates[i], candidates[i].image == wrong ? TS_WRONG_RESULT : TS_MEASURED,
           arena_format(a, "trial %d of %d", i + 1, count));
}

const conformance_check conformance_checks[] = {
    {"start", "it starts, and ends"},
    {"right", "a right kernel is measured, and its outputs come back", check_right},
    {"wrong", "a wrong kernel's outputs come back wrong", check_wrong},
    {"unwritten", "what a kernel does not write is not left from an earlier one", check_unwritten},
    {"crash", "a crash is reported, and the next trial works", check_crash},
    {"hang", "an endless kernel is timed out or cancelled, and the next trial works", check_hang},
    {"samples", "samples are in seconds, and grow with the work", check_samples, true},
    {"capacity", "as many trials as its capacity each end once, as their own", check_capacity},
    {0},
};

static examination set_up(arena *a, const subject *s) {
  ts_tune_options options = {TS_TUNE_OPTIONS_SIZE, .threads = 1, .target = s->target};
  plugins_load(a, &s->plugin, s->plugin != NULL, &options);
  if (s->plugin && !options.measurer)
    arena_fail(a, TS_ERROR_INVALID, "plugin %s: it sets no measurer to check", s->plugin);
  tuning_request request =
      make_request(a, &options, s->runner ? start_runners(a, &s->runner, 1) : NULL);
  examination e = {{.compilers = compiler_pool_create(a, &(helper_options){0}, 1),
                    .target = request.target,
                    .measurer = options.measurer,
                    .runners = request.runners},
                   .timed = options.measurer || !request.device.emulated};
  e.judge = judge_create(a, &e.options);
  return e;
}

bool conformance_perform(arena *a, const conformance_check *check, const subject *s,
                         _Atomic double *deadline) {
  *deadline = clock_seconds() + STEP_SECONDS;
  examination e = set_up(a, s);
  e.deadline = deadline;
  if (check->needs_times && !e.timed)
    return false;
  if (check->perform) {
    e.small = specimen_of(a, &e, SMALL_SIDE);
    check->perform(a, &e);
  }
  return true;
}
