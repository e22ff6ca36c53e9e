/* What a measurer or a runner must do, as checks that each try it on a few kernels. */
#pragma once

#include "command.h"

/* What is being checked. */
typedef struct subject {
  const char *plugin, *runner; /* one of them is null */
  const char *target;          /* or null */
} subject;

typedef struct examination examination;

typedef struct conformance_check {
  const char *name, *claim;
  void (*perform)(arena *a, examination *e);
  bool needs_times;
} conformance_check;

/* It ends with one whose name is null. */
extern const conformance_check conformance_checks[];

/* Fails with the reason if the subject does not pass. Gives false if the check does not apply. It
 * keeps `deadline` at the clock_seconds by which it should have ended. */
bool conformance_perform(arena *a, const conformance_check *check, const subject *s,
                         _Atomic double *deadline);
