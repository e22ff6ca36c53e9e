/* A schedule as text that people can read and the library can replay. See docs/schedules.md. */
#pragma once

#include "schedule/schedule.h"

/* The trace of all that has been done to the schedule. */
static inline const char *schedule_trace(const schedule *s) { return s->trace.data; }

/* Notes a decision that a rule has drawn. It changes nothing, and its name has no spaces. */
void schedule_note_decision(schedule *s, const char *name, int64_t value);

/* A failure names the line. */
schedule *trace_replay(arena *a, const program *p, const char *trace, const intrinsic *intrinsics);

/* Equal for traces that apply the same primitives, whatever decisions led to them. */
uint64_t trace_fingerprint(const char *trace);

/* Finds a decision as schedule_note_decision wrote it, in text that need not be a valid trace. */
bool trace_decision(arena *a, const char *trace, const char *name, int64_t *value);
