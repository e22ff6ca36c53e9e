/* Lends a sketch to the rules and postprocessors from outside the library. */
#pragma once

#include "search/extensions.h"
#include "search/sketch.h"

struct ts_schedule {
  sketch *sketch;
  ts_error error; /* the first */
  /* What its decisions are named after. The author is null unless the schedule is lent. */
  int stage;
  const char *author;
  arena memory; /* the sketch's, unless it is lent */
};

/* Both fail with TS_ERROR_INVALID to refuse the point, and with TS_ERROR_CALLBACK if the callback
 * is at fault. */
void apply_outside_rule(sketch *k, const ts_rule *outside, const scheduled_stage *st);
void apply_postprocessor(sketch *k, const ts_postprocessor *postprocessor);

/* The iterations of a loop, or the most if that varies. */
int64_t loop_extent_bound(const scheduled_stage *st, int loop);
const ts_stage_info *stage_info_of(const sketch *k, const scheduled_stage *st);
