/* ts_compile and ts_replay: checked modules from the caller's traces, with no search. */
#include "api/request.h"
#include "base/key_set.h"
#include "graph/orchestrate.h"
#include "ir/builder.h"
#include "measure/judge.h"
#include "schedule/trace.h"
#include "superopt/offer.h"

#include <string.h>
#include <tensorsched/extend.h>

/* ---- Compiling and checking ---- */

static void replay(arena *a, void *data) {
  const compilation *job = data;
  trace_replay(a, job->program, job->trace, job->target->intrinsics);
}

/* The compiler would refuse a bad trace too, but would not say with which status. */
static compilation job_for(arena *a, const tuned_kernel *kernel, const target *t) {
  compilation job = {kernel->program, *kernel->info.trace ? kernel->info.trace : NULL, t};
  arena *scratch = arena_child(a);
  ts_error error = {0};
  if (job.trace && arena_try(scratch, replay, &job, &error) != TS_OK) {
    error_prefix(&error, "kernel \"%s\"", kernel->info.name);
    arena_raise(a, &error);
  }
  arena_release(scratch);
  return job;
}

static void check_kernel(arena *a, judge *j, tuned_kernel *kernel) {
  arena *scratch = arena_child(a);
  candidate c = {.image = &kernel->image};
  judge_check(scratch, reference_create(scratch, j, kernel->program), &c, 1);
  if (c.measurement.outcome != TS_MEASURED)
    arena_fail(a, TS_ERROR_INVALID, "kernel \"%s\" fails its check under this trace: %s",
               kernel->info.name, c.measurement.message);
  kernel->info.checked = true;
  arena_release(scratch);
}

static void compile_kernels(arena *a, const tuning_request *request, const kernel_set *set) {
  compilation *jobs = NEW_ARRAY(a, compilation, set->count);
  for (int i = 0; i < set->count; i++)
    jobs[i] = job_for(a, &set->kernels[i], &request->target);
  judge_options options = {.helpers = {request->helper_directory},
                           .target = request->target,
                           .threads = request->threads,
                           .seed = request->seed,
                           .runners = request->runners};
  options.compilers = compiler_pool_create(a, &options.helpers, request->compilers);
  compile_all(a, options.compilers, jobs, set->count);
  judge *j = judge_create(a, &options);
  for (int i = 0; i < set->count; i++) {
    tuned_kernel *kernel = &set->kernels[i];
    if (jobs[i].outcome != TS_MEASURED)
      arena_fail(a, TS_ERROR_INVALID, "kernel \"%s\" does not compile under this trace: %s",
                 kernel->info.name, jobs[i].message);
    kernel->image = jobs[i].image;
    kernel->info.operations = program_operations(kernel->program);
    if (judge_check_target(j, NULL) == TS_OK)
      check_kernel(a, j, kernel);
  }
}

/* ---- From launches to kernels ---- */

/* Launches share a kernel if they have one structure and one trace. */
static kernel_set traced_kernels(arena *a, const plan *p, const char *const *traces) {
  kernel_set structures = distinct_kernels(a, p);
  tuned_kernel *kernels = NEW_ARRAY(a, tuned_kernel, p->kernel_count);
  int *of_launch = NEW_ARRAY(a, int, p->kernel_count);
  key_set keys = {.arena = a, .key_bytes = 2 * sizeof(uint64_t)};
  for (int i = 0; i < p->kernel_count; i++) {
    if (!traces[i])
      arena_fail(a, TS_ERROR_INVALID, "the trace of kernel \"%s\" is null", p->kernels[i].name);
    /* Different traces with one fingerprint take the keys after it. */
    uint64_t key[2] = {(uint64_t)structures.of_launch[i], trace_fingerprint(traces[i])};
    tuned_kernel *k = &kernels[key_set_add(&keys, key)];
    while (k->program && strcmp(k->info.trace, traces[i]) != 0) {
      key[1]++;
      k = &kernels[key_set_add(&keys, key)];
    }
    if (!k->program)
      *k = (tuned_kernel){p->kernels[i].program,
                          .info = {.name = p->kernels[i].name, .trace = traces[i]}};
    of_launch[i] = (int)(k - kernels);
  }
  return (kernel_set){kernels, keys.count, of_launch};
}

static const plan *plan_as_it_stands(arena *a, const program *p) {
  int *tensors = NEW_ARRAY(a, int, p->tensor_count);
  for (int t = 0; t < p->tensor_count; t++)
    tensors[t] = t;
  planned_kernel only = {p->tensors[p->outputs[0]].name, p, tensors};
  plan whole = {p, COPY_ARRAY(a, planned_kernel, &only, 1), 1};
  return COPY_ARRAY(a, plan, &whole, 1);
}

typedef struct compile_call {
  bool is_cut; /* into kernels, rather than left as one */
  const ts_program *program;
  uint32_t count;
  const char *const *traces;
  const ts_tune_options *options;
  ts_module **module;
  tuning_request request;
} compile_call;

static const plan *plan_of_traces(arena *a, const compile_call *call) {
  const menu *m = menu_create(a, call->program->program, menu_options_of(&call->request));
  return menu_plan_by_marks(a, offer_by_recipes(a, m, call->traces, call->count), call->traces,
                            call->count);
}

static void compile(arena *a, void *data) {
  compile_call *call = data;
  if (!call->program || !call->traces || !call->module)
    arena_fail(a, TS_ERROR_INVALID,
               "compiling needs a program, traces, and a place for the module");
  if (call->program->family)
    arena_fail(a, TS_ERROR_UNSUPPORTED,
               "a program with ranges cannot be compiled from traces; import it at one size");
  ts_tune_options options = read_options(a, call->options);
  options.measurer = NULL; /* it would stand in for this machine's GPU, and is never asked */
  call->request = make_request(a, &options, NULL);
  const plan *p =
      call->is_cut ? plan_of_traces(a, call) : plan_as_it_stands(a, call->program->program);
  if (call->count != (uint32_t)p->kernel_count)
    arena_fail(a, TS_ERROR_INVALID,
               "the program has %d kernels, and %u traces were given; give one for each",
               p->kernel_count, call->count);
  kernel_set set = traced_kernels(a, p, call->traces);
  compile_kernels(a, &call->request, &set);
  deliver_module(a, assemble_parts(a, p, &set), &call->request, call->module);
}

static ts_status run_call(compile_call *call, ts_error *error) {
  if (call->module)
    *call->module = NULL;
  return arena_try_apart(compile, call, error);
}

ts_status ts_compile(const ts_program *program, const char *trace, const ts_tune_options *options,
                     ts_module **module, ts_error *error) {
  return run_call(&(compile_call){false, program, 1, &trace, options, module}, error);
}

ts_status ts_replay(const ts_program *program, uint32_t count, const char *const *traces,
                    const ts_tune_options *options, ts_module **module, ts_error *error) {
  return run_call(&(compile_call){true, program, count, traces, options, module}, error);
}
