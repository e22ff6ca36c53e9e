/* The entry points of the ONNX importer. */
#include "base/sized.h"
#include "onnx/import.h"

static ts_status import(const char *path, const ts_onnx_options *options, const problem_sink *sink,
                        ts_program **program, ts_error *error) {
  ts_onnx_options known;
  ts_status status = sized_read(&known, TS_ONNX_OPTIONS_SIZE, options, "ts_onnx_options", error);
  return status == TS_OK ? onnx_import(path, &known, sink, program, error) : status;
}

ts_status ts_onnx_import(const char *path, const ts_onnx_options *options, ts_program **program,
                         ts_error *error) {
  if (!path || !program)
    return error_set(error, TS_ERROR_INVALID, "ts_onnx_import needs a path and a result");
  *program = NULL;
  return import(path, options, NULL, program, error);
}

ts_status ts_onnx_check(const char *path, const ts_onnx_options *options,
                        void (*report)(void *user, const ts_error *problem), void *user,
                        ts_error *error) {
  if (!path || !report)
    return error_set(error, TS_ERROR_INVALID, "ts_onnx_check needs a path and a callback");
  ts_program *program = NULL;
  ts_status status = import(path, options, &(problem_sink){report, user}, &program, error);
  ts_program_destroy(program);
  return status;
}
