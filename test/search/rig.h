/* Tunes small programs with the real compiler, under a measurer whose times follow a script. */
#pragma once

#include "base/bytes.h"
#include "base/key_set.h"
#include "support/testing.h"

#include <tensorsched/extend.h>

enum { MAX_IN_FLIGHT = 4 };

typedef struct rig rig;

/* What the script knows of a submission. */
typedef struct submission {
  int code;    /* counts distinct machine codes in the order of their arrival, from 0 */
  int earlier; /* submissions of the same code */
  uint64_t output_bytes;
  /* A number from 1 to 2 that depends on nothing but the code. */
  double luck;
} submission;

typedef struct verdict {
  double seconds;
  ts_outcome outcome;
  bool half_written; /* the second half of the output is left as it was */
} verdict;

struct rig {
  arena *arena;
  ts_tune_options options;
  ts_measurer measurer;
  ts_monitor monitor;
  verdict (*script)(rig *r, submission s); /* by default, `luck` milliseconds */
  uint64_t stop_after;                     /* trials, or 0 */

  key_set codes;
  submission *seen; /* the last submission of each code */
  int submissions;
  const ts_trial *in_flight[MAX_IN_FLIGHT];
  int in_flight_count, most_in_flight;

  ts_progress progress; /* the last; its pointers are stale */
  int outcomes[TS_CANCELLED + 1];
  writer messages;
  int destroyed;
};

/* A script under which a kernel with a larger output is far slower. */
verdict by_size(rig *r, submission s);

/* Without the superoptimiser, which would make one product of a chain. */
rig *rig_create(arena *a, int64_t trials);
/* Makes the measurer finish its trials in `poll`, last first. */
void rig_go_async(rig *r);
/* Gives the tuning an empty set of extensions. */
ts_extensions *rig_extensions(rig *r);

/* The module lives as long as the rig's arena. */
const ts_module *rig_tune(rig *r, const ts_program *p);
/* The last submission of the code that a launch ended up with. */
submission rig_winner(const rig *r, const ts_module *module, int launch);

/* x [18, widths[0]] times constants [widths[i], widths[i + 1]], with small integer entries. */
const ts_program *chain_program(arena *a, const int64_t *widths, int layers);
/* Whether the module computes what the interpreter does, from buffers 4 bytes past a line. */
bool runs_right(arena *a, const ts_program *p, const ts_module *module);

static inline const ts_program *matmul_program(arena *a) {
  return chain_program(a, (int64_t[]){40, 72}, 1);
}
