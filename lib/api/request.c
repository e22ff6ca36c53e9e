/* What the calls that take ts_tune_options share. */
#include "api/request.h"

#include "base/integer.h"
#include "search/extensions.h"
#include "target/description.h"

#include <string.h>

void read_struct(arena *a, void *to, sized_type type, const void *from) {
  ts_error error = {0};
  if (sized_read(to, type, from, &error) != TS_OK)
    arena_raise(a, &error);
}

ts_strategy read_strategy(arena *a, const ts_strategy *given) {
  ts_strategy strategy;
  read_struct(a, &strategy, SIZED(ts_strategy), given);
  if (!strategy.begin || !strategy.propose || !strategy.observe)
    arena_fail(a, TS_ERROR_INVALID, "a strategy needs all of begin, propose and observe");
  return strategy;
}

ts_measurer read_measurer(arena *a, const ts_measurer *given) {
  ts_measurer measurer;
  read_struct(a, &measurer, SIZED(ts_measurer), given);
  if (!measurer.submit)
    arena_fail(a, TS_ERROR_INVALID, "a measurer needs submit");
  if (!measurer.poll != !measurer.cancel)
    arena_fail(a, TS_ERROR_INVALID, "a measurer needs both of poll and cancel, or neither");
  return measurer;
}

static void check_count(arena *a, const char *option, uint32_t count) {
  if (count > MAX_THREADS)
    arena_fail(a, TS_ERROR_LIMIT, "the option \"%s\" is %u; give at most %d", option, count,
               MAX_THREADS);
}

ts_tune_options read_options(arena *a, const ts_tune_options *given) {
  ts_tune_options options = {0};
  read_struct(a, &options, SIZED(ts_tune_options), given);
  check_count(a, "threads", options.threads);
  check_count(a, "concurrent", options.concurrent);
  check_count(a, "compilers", options.compilers);
  if (options.fusion < TS_FUSION_SOLVED || options.fusion > TS_FUSION_DISCOVERED)
    arena_fail(a, TS_ERROR_INVALID, "the option \"fusion\" is %d, which is no TS_FUSION_ value",
               options.fusion);
  if (options.allowed & ~(uint32_t)(TS_BF16_PRODUCTS | TS_TF32_PRODUCTS))
    arena_fail(a, TS_ERROR_UNSUPPORTED,
               "the option \"allowed\" is %#x, which has bits that this version does not know",
               options.allowed);
  if (options.runner_count && options.measurer)
    arena_fail(a, TS_ERROR_INVALID,
               "there are both runners and a measurer, and only one can time; leave one out");
  return options;
}

typedef struct gpu_search {
  const char *helper_directory;
  target target;
  runner_pool *found;
} gpu_search;

static void find_gpu(arena *a, void *data) {
  gpu_search *s = data;
  runner_pool *pool = pool_open_gpu(a, s->helper_directory, false);
  pool_require(a, pool, &s->target);
  s->found = pool;
}

runner_pool *open_runners(arena *a, const ts_tune_options *options, bool must_time) {
  if (options->runner_count)
    return pool_open(a, &(helper_options){0}, options->runners, options->runner_count);
  if (options->measurer || !options->target)
    return NULL;
  gpu_search s = {options->helper_directory, target_named(a, options->target)};
  ts_error error = {0};
  if (target_is_gpu(&s.target) && arena_try(a, find_gpu, &s, &error) != TS_OK && must_time)
    refuse_timing(a, &s.target, &error);
  return s.found;
}

static void require_precisions(arena *a, uint32_t allowed, const target *t) {
  if (allowed & TS_BF16_PRODUCTS && !(t->features & FEATURES_BF16_DOT))
    arena_fail(a, TS_ERROR_UNSUPPORTED,
               "the target \"%s\" has no bf16 dot product; leave out --bf16 (TS_BF16_PRODUCTS), or "
               "choose one such as zen4 or graviton3",
               t->name);
  if (allowed & TS_TF32_PRODUCTS && !target_is_gpu(t))
    arena_fail(
        a, TS_ERROR_UNSUPPORTED,
        "the target \"%s\" has no TF32; leave out --tf32 (TS_TF32_PRODUCTS), or choose a GPU",
        t->name);
}

/* Gives each of the instances that run at once its share of the cores and of the last cache. */
static void share_machine(tuning_request *request, const ts_tune_options *options, int cores) {
  int64_t instances = max64(options->concurrent, 1);
  int64_t threads = options->threads ? options->threads : max64(cores / instances, 1);
  request->threads = (int)threads;
  request->other_instances = (int)instances - 1;
  request->neighbours = (int)max64(min64(instances * threads, cores) - threads, 0);
  request->target.cache_bytes[2] = max64(request->target.cache_bytes[2] / instances, LINE_BYTES);
}

tuning_request make_request(arena *a, const ts_tune_options *options, runner_pool *runners) {
  bool is_named = options->target && strcmp(options->target, "host") != 0;
  target here = target_named(a, "host"),
         wanted = is_named ? target_named(a, options->target) : here;
  if (!runners)
    runners = open_runners(a, options, false);
  target host = runners ? target_of_device(runners->device) : here;
  wanted = is_named ? wanted : host;
  if (runners)
    pool_require(a, runners, &wanted);
  require_precisions(a, options->allowed, &wanted);
  wanted.intrinsics = options->extensions ? options->extensions->intrinsics : NULL;
  tuning_request request = {.target = wanted,
                            .fusion = options->fusion,
                            .forbidden = options->forbidden,
                            .allowed = options->allowed,
                            .compilers = options->compilers ? (int)options->compilers : here.cores,
                            .helper_directory = options->helper_directory,
                            .runners = runners,
                            .device = runners ? *runners->device : device_here(a),
                            .seed = options->seed,
                            .extensions = options->extensions};
  int cores = is_named && !runners && target_is_file(options->target) ? wanted.cores : host.cores;
  /* One thread launches a GPU's kernels, whatever the machine that tunes them. */
  share_machine(&request, options, target_is_gpu(&wanted) ? 1 : cores);
  return request;
}

void deliver_module(arena *a, module_parts parts, const tuning_request *request,
                    ts_module **module) {
  parts.target = request->target;
  parts.target.intrinsics = NULL; /* the module may outlive the extensions */
  parts.threads = request->threads;
  parts.other_instances = request->other_instances;
  ts_error error = {0};
  if (module_make(&parts, module, &error) != TS_OK)
    arena_raise(a, &error);
}
