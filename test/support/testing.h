/* cmocka, and tests whose body works in an arena. */
#pragma once

#include "base/arena.h"
#include "target/target.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

/* Runs the body in a fresh arena, and fails the test if the body fails. */
void assert_succeeds(void (*body)(arena *a, void *data), void *data);
/* Fails the test unless the body fails with this status, and with `words` in its message. */
void assert_fails(void (*body)(arena *a, void *data), void *data, ts_status status,
                  const char *words);
void assert_contains(const char *text, const char *words);

/* How many of a sweep's cases to try. The plain build judges all their results, and a sanitized one
 * only has to reach the code. */
#ifdef __SANITIZE_ADDRESS__
#define SWEPT(plain, sanitized) (sanitized)
#else
#define SWEPT(plain, sanitized) (plain)
#endif

/* The target that every CPU of this architecture runs. */
#define BASELINE_TARGET (HOST_ARCHITECTURE == ARCHITECTURE_X86_64 ? "x86-64" : "aarch64")

/* Defines a cmocka test whose body has the arena `a`. */
#define ARENA_TEST(name)                                                                           \
  static void name##_body(arena *a, void *data);                                                   \
  static void name(void **state) { assert_succeeds(name##_body, *state); }                         \
  static void name##_body(arena *a, __attribute__((unused)) void *data)

/* Defines a cmocka test that needs no arena. */
#define TEST(name) static void name(__attribute__((unused)) void **state)
