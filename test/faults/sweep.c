/* Makes the Nth event of some kind fail, for one N after another. */
#include "faults/sweep.h"

#include "base/integer.h"
#include "support/holdings.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static const char *swept_kind;
static atomic_bool armed;
static _Atomic int64_t events;
static int64_t doomed; /* the number of the event that fails, from 1 */

void sweep_arm(void) { armed = true; }
bool sweep_is_armed(void) { return armed; }

bool sweep_disarm(void) {
  armed = false;
  return doomed && events >= doomed;
}

bool sweep_strikes(const char *kind) {
  return armed && !strcmp(kind, swept_kind) && ++events == doomed;
}

typedef struct call {
  sweep_step *attempt;
  const void *data;
} call;

static void perform(arena *a, void *data) {
  const call *c = data;
  c->attempt(a, c->data);
}

static void attempt_with_fault(call c, int64_t number) {
  int descriptors = count_descriptors();
  doomed = number;
  events = 0;
  ts_error error = {0};
  if (arena_try_apart(perform, &c, &error) != TS_OK)
    fail_msg("with a fault at %s %ld: %s", swept_kind, (long)number, error.message);
  assert_int_equal(count_descriptors(), descriptors);
  assert_no_children();
}

void sweep(const char *kind, int most, sweep_step *attempt, const void *data) {
  const char *wanted = getenv(SWEEP_VARIABLE);
  swept_kind = kind;
  attempt_with_fault((call){attempt, data}, 0);
  int64_t all = events, faults = min64(all, wanted ? strtol(wanted, NULL, 10) : most);
  assert_true(all > 0);
  for (int64_t i = 0; i < faults; i++)
    attempt_with_fault((call){attempt, data}, 1 + (2 * i + 1) * all / (2 * faults));
  print_message("%s: %ld of %ld\n", kind, (long)faults, (long)all);
}
