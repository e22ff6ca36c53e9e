/* Carries a trace's decisions over to a space that it may not have come from. */
#include "search/nearest.h"

#include "schedule/trace.h"

#include <math.h>

/* Most choices are sizes, for which 64 is as near to 128 as to 32. */
static double distance(int64_t x, int64_t y) { return fabs(asinh((double)x) - asinh((double)y)); }

static uint32_t nearest_choice(const decision *d, int64_t value) {
  int nearest = 0;
  for (int i = 1; i < d->count; i++)
    if (d->values[i] == value ||
        distance(d->values[i], value) < distance(d->values[nearest], value))
      nearest = i;
  return (uint32_t)nearest;
}

uint32_t *nearest_point(arena *a, const ts_space *space, const char *trace) {
  uint32_t *point = COPY_ARRAY(a, uint32_t, space->start, space->decision_count);
  bool any = false;
  for (int d = 0; d < space->decision_count; d++) {
    int64_t value;
    if (trace_decision(a, trace, space->decisions[d].name, &value)) {
      point[d] = nearest_choice(&space->decisions[d], value);
      any = true;
    }
  }
  return any ? point : NULL;
}
