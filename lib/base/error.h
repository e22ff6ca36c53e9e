/* Fills in a caller's error. */
#pragma once

#include <stdarg.h>
#include <tensorsched/runtime.h>

/* Without `nonnull`, the tests that UBSan adds make GCC warn of a null format. */
#define PRINTF_LIKE(format_at)                                                                     \
  __attribute__((format(printf, format_at, (format_at) + 1), nonnull(format_at)))

/* All three accept a null error. The first two return `status`. */
PRINTF_LIKE(3) ts_status error_set(ts_error *error, ts_status status, const char *format, ...);
ts_status error_set_list(ts_error *error, ts_status status, const char *format, va_list arguments);
/* Puts "context: " before the message. */
PRINTF_LIKE(2) void error_prefix(ts_error *error, const char *format, ...);
