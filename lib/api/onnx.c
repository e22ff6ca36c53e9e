/* The entry point of the ONNX importer. */
#include "base/sized.h"
#include "onnx/import.h"

ts_status ts_onnx_import(const char *path, const ts_onnx_options *options, ts_program **program,
                         ts_error *error) {
  if (!path || !program)
    return error_set(error, TS_ERROR_INVALID, "ts_onnx_import needs a path and a result");
  *program = NULL;
  ts_onnx_options known;
  ts_status status = sized_read(&known, TS_ONNX_OPTIONS_SIZE, options, "ts_onnx_options", error);
  return status == TS_OK ? onnx_import(path, &known, program, error) : status;
}
