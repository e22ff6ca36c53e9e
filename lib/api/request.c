/* What the calls that take ts_tune_options share. */
#include "api/request.h"

#include "base/integer.h"
#include "base/sized.h"
#include "search/extensions.h"

void read_struct(arena *a, void *to, uint32_t size, const void *from, const char *name) {
  ts_error error = {0};
  if (sized_read(to, size, from, name, &error) != TS_OK)
    arena_raise(a, &error);
}

static target find_target(arena *a, const char *name) {
  target found;
  ts_error error = {0};
  if (target_find(name, &found, &error) != TS_OK)
    arena_raise(a, &error);
  return found;
}

tuning_request read_request(arena *a, const ts_tune_options *given, ts_tune_options *options) {
  read_struct(a, options, TS_TUNE_OPTIONS_SIZE, given, "ts_tune_options");
  if (options->threads > MAX_THREADS)
    arena_fail(a, TS_ERROR_LIMIT, "the option \"threads\" is %u; give at most %d", options->threads,
               MAX_THREADS);
  if (options->concurrent > MAX_THREADS)
    arena_fail(a, TS_ERROR_LIMIT, "the option \"concurrent\" is %u; give at most %d",
               options->concurrent, MAX_THREADS);
  if (options->fusion < TS_FUSION_SOLVED || options->fusion > TS_FUSION_NONE)
    arena_fail(a, TS_ERROR_INVALID, "the option \"fusion\" is %d, which is no TS_FUSION_ value",
               options->fusion);
  target host = find_target(a, "host");
  target wanted = options->target ? find_target(a, options->target) : host;
  wanted.intrinsics = options->extensions ? options->extensions->intrinsics : NULL;
  int64_t instances = max64(options->concurrent, 1);
  int64_t threads = options->threads ? options->threads : max64(host.cores / instances, 1);
  wanted.cache_bytes[2] = max64(wanted.cache_bytes[2] / instances, LINE_BYTES);
  return (tuning_request){.target = wanted,
                          .threads = (int)threads,
                          .other_instances = (int)instances - 1,
                          .neighbours =
                              (int)max64(min64(instances * threads, host.cores) - threads, 0),
                          .fusion = options->fusion,
                          .forbidden = options->forbidden,
                          .compilers = host.cores,
                          .helper_directory = options->helper_directory,
                          .seed = options->seed,
                          .extensions = options->extensions};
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
