/* What the primitives share: look-ups that refuse, new stages, and the rules of placement. */
#pragma once

#include "schedule/schedule.h"

#define REFUSE(s, ...) arena_fail((s)->arena, TS_ERROR_INVALID, __VA_ARGS__)

scheduled_tensor *schedule_tensor(const schedule *s, int tensor);
const intrinsic *require_intrinsic(const schedule *s, const char *name);
/* The loop's place in the nest, if it is there. */
int require_loop(const schedule *s, const scheduled_stage *st, int loop);
/* Whether a stage is computed at this loop, or a prefetch looks ahead along it. */
bool loop_is_used(const schedule *s, const scheduled_stage *st, int loop);
/* Whether no primitive has yet touched the stage's loops or place. */
bool stage_is_fresh(const schedule *s, const scheduled_stage *st);
void require_fresh(const schedule *s, const scheduled_stage *st);

int add_temporary(schedule *s, const char *name, ts_type type, const shape *extents);
/* Adds a stage just before `next`, or last if that is null. */
scheduled_stage *add_stage(schedule *s, const stage *definition, const scheduled_stage *next);
/* Its results are then made by nothing. */
void remove_stage(schedule *s, const scheduled_stage *st);
int stage_index(const schedule *s, const scheduled_stage *st);
/* Gives the stage a new formula, and the loops of its axes. */
void redefine_stage(schedule *s, scheduled_stage *st, const stage *definition);

/* The stage with one reduction axis split, and one part of it moved among the space axes. It still
 * names the old results. */
stage partial_stage(arena *a, const stage *whole, int axis, int64_t factor, kept_part kept);

/* Refuses unless every mark stands where it may, and every stage is alive wherever it is read. */
void check_placement(const schedule *s);
/* A part of check_placement. */
void check_threads(const schedule *s, const scheduled_stage *st);
