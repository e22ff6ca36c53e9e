/* Runs test bodies in an arena. */
#include "support/testing.h"

#include <string.h>

static ts_error attempt(void (*body)(arena *a, void *data), void *data) {
  ts_error error = {0};
  arena_try_apart(body, data, &error);
  return error;
}

void assert_succeeds(void (*body)(arena *a, void *data), void *data) {
  ts_error error = attempt(body, data);
  if (error.status != TS_OK)
    fail_msg("%s", error.message);
}

void assert_fails(void (*body)(arena *a, void *data), void *data, ts_status status,
                  const char *words) {
  ts_error error = attempt(body, data);
  assert_contains(error.message, words);
  assert_int_equal(error.status, status);
}

void assert_contains(const char *text, const char *words) {
  if (!strstr(text, words))
    fail_msg("\"%s\" lacks \"%s\"", text, words);
}
