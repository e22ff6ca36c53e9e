/* The entry points of the ONNX importer. */
#include "base/sized.h"
#include "ir/builder.h"
#include "onnx/import.h"
#include "ranges/family.h"

#include <inttypes.h>

/* ---- Dimensions with a range ---- */

typedef struct ranged_import {
  ts_onnx_source source;
  ts_onnx_options options;
  onnx_file *file;
  const family *family;
} ranged_import;

static bool has_range(const ts_onnx_options *options, uint32_t i) {
  return options->dim_least && options->dim_sizes && options->dim_names && options->dim_names[i] &&
         options->dim_least[i] != options->dim_sizes[i];
}

static bool has_ranges(const ts_onnx_options *options) {
  for (uint32_t i = 0; i < options->dim_count; i++)
    if (has_range(options, i))
      return true;
  return false;
}

static const program *import_at(arena *a, const int64_t *values, void *data) {
  const ranged_import *job = data;
  ts_onnx_options options = job->options;
  int64_t *sizes = COPY_ARRAY(a, int64_t, options.dim_sizes, options.dim_count);
  for (uint32_t i = 0; i < options.dim_count; i++)
    sizes[i] = has_range(&job->options, i) ? *values++ : sizes[i];
  options.dim_sizes = sizes;
  return onnx_program(a, job->file, &options);
}

static const program *import_family(arena *a, void *data) {
  ranged_import *job = data;
  const ts_onnx_options *o = &job->options;
  ts_dim_info *dims = NULL;
  int count = 0;
  for (uint32_t i = 0; i < o->dim_count; i++) {
    if (!has_range(o, i))
      continue;
    if (o->dim_least[i] < 0 || o->dim_least[i] > o->dim_sizes[i])
      arena_fail(a, TS_ERROR_INVALID,
                 "the range %" PRId64 "..%" PRId64 " of \"%.200s\" is empty or starts below 0",
                 o->dim_least[i], o->dim_sizes[i], o->dim_names[i]);
    PUSH(a, dims, count,
         (ts_dim_info){TS_DIM_INFO_SIZE, arena_format(a, "%s", o->dim_names[i]), o->dim_least[i],
                       o->dim_sizes[i]});
  }
  job->file = onnx_open(a, &job->source);
  job->family = family_create(a, dims, count, import_at, job);
  return job->family->largest;
}

static ts_status import_ranges(const ts_onnx_source *source, const ts_onnx_options *options,
                               ts_program **program, ts_error *error) {
  ranged_import job = {*source, *options};
  job.source.report = NULL;
  ts_error problem = {0};
  ts_status status = program_publish(import_family, &job, program, &problem);
  if (status == TS_OK) {
    (*program)->family = job.family;
    return TS_OK;
  }
  if (source->report)
    source->report(source->user, -1, &problem);
  return error_set(error, status, "%s", problem.message);
}

/* Of the smaller sizes in a range, only the first problem is reported. */
static ts_status import(const ts_onnx_source *source, const ts_onnx_options *options,
                        ts_program **program, ts_error *error) {
  ts_onnx_options known;
  ts_status status = sized_read(&known, SIZED(ts_onnx_options), options, error);
  if (status == TS_OK && (source->report || !has_ranges(&known)))
    status = onnx_import(source, &known, program, error);
  if (status != TS_OK || !has_ranges(&known))
    return status;
  ts_program_destroy(*program);
  *program = NULL;
  return import_ranges(source, &known, program, error);
}

/* ---- The calls ---- */

ts_status ts_onnx_import(const char *path, const ts_onnx_options *options, ts_program **program,
                         ts_error *error) {
  if (program)
    *program = NULL;
  if (!path || !program)
    return error_set(error, TS_ERROR_INVALID, "ts_onnx_import needs a path and a result");
  return import(&(ts_onnx_source){.name = path}, options, program, error);
}

ts_status ts_onnx_import_memory(const ts_onnx_source *source, const ts_onnx_options *options,
                                ts_program **program, ts_error *error) {
  if (program)
    *program = NULL;
  ts_onnx_source known;
  ts_status status = sized_read(&known, SIZED(ts_onnx_source), source, error);
  if (status != TS_OK)
    return status;
  if (!known.bytes || !program)
    return error_set(error, TS_ERROR_INVALID, "ts_onnx_import_memory needs bytes and a result");
  known.name = known.name ? known.name : "model";
  return import(&known, options, program, error);
}

typedef struct checker {
  void (*report)(void *user, const ts_error *problem);
  void *user;
} checker;

static void pass_on(void *user, int64_t node, const ts_error *problem) {
  (void)node;
  const checker *c = user;
  c->report(c->user, problem);
}

ts_status ts_onnx_check(const char *path, const ts_onnx_options *options,
                        void (*report)(void *user, const ts_error *problem), void *user,
                        ts_error *error) {
  if (!path || !report)
    return error_set(error, TS_ERROR_INVALID, "ts_onnx_check needs a path and a callback");
  ts_onnx_source source = {.name = path, .user = &(checker){report, user}, .report = pass_on};
  ts_program *program = NULL;
  ts_status status = import(&source, options, &program, error);
  ts_program_destroy(program);
  return status;
}
