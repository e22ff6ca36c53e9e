/* The values that each element of an output may have, in a form that is quick to test.
 *
 * The bit patterns of any type lie on a circle, in the order of their values. Those of a float run
 * from -infinity to +infinity, and then through the NaNs back to the start. So a range of numbers,
 * "any NaN" and "anything" are each one arc of it, and the test needs no arithmetic on floats. */
#pragma once

#include "base/type.h"
#include "measure/fence.h"

/* Both arrays have unsigned integers as wide as the type. */
typedef struct expectation {
  ts_type type;
  int64_t count;
  void *starts, *spans; /* each arc's first place on the circle, and how many more follow it */
} expectation;

/* Its arcs have yet to be set. */
expectation expectation_create(arena *a, ts_type type, int64_t count);

/* The arc runs upwards from `low` to `high`, which point to elements of the type. */
void expect_between(const expectation *e, int64_t index, const void *low, const void *high);
/* All that lies strictly outside those two, which for the infinities is any NaN. */
void expect_outside(const expectation *e, int64_t index, const void *low, const void *high);
void expect_anything(const expectation *e, int64_t index);
/* Sets all arcs of an integer type, each to one value. */
void expect_integers(const expectation *e, const void *elements);

bool expectation_accepts(const expectation *e, int64_t index, const void *element);

/* Fills an output with values that are not accepted, which are NaN wherever that is one. */
void expectation_poison(const expectation *e, void *elements);
/* Says what is wrong with an output that was poisoned and then computed, or gives null. */
const char *expectation_check(arena *a, const expectation *e, const char *name,
                              const fence *output);
