/* Fills in a caller's error. */
#include "base/error.h"

#include <stdio.h>

ts_status error_set_list(ts_error *error, ts_status status, const char *format, va_list arguments) {
  if (error) {
    error->status = status;
    (void)vsnprintf(error->message, sizeof error->message, format, arguments);
  }
  return status;
}

ts_status error_set(ts_error *error, ts_status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  error_set_list(error, status, format, arguments);
  va_end(arguments);
  return status;
}

void error_prefix(ts_error *error, const char *format, ...) {
  if (!error)
    return;
  ts_error cause = *error, context;
  va_list arguments;
  va_start(arguments, format);
  error_set_list(&context, cause.status, format, arguments);
  va_end(arguments);
  error_set(error, cause.status, "%s: %s", context.message, cause.message);
}
