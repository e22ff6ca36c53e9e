/* What a rule works with: a schedule in the making, and the decisions that it may draw. */
#pragma once

#include "schedule/schedule.h"
#include "search/space.h"

enum { MAX_CHOICES = 48 };

/* Ascending and distinct. It starts as {0}. */
typedef struct choices {
  int count;
  int64_t values[MAX_CHOICES];
} choices;

void choices_add(choices *c, int64_t value);
#define CHOICES(...) choices_of(COUNT_OF(((int64_t[]){__VA_ARGS__})), (int64_t[]){__VA_ARGS__})
choices choices_of(int count, const int64_t *values);
/* `least`, and its doublings up to `most`. */
choices powers_of_two(int64_t least, int64_t most);
/* The choice that is closest to `value`. */
int64_t choices_nearest(const choices *c, int64_t value);

/* The decisions that runs of the rules have drawn so far. It starts as {0}. */
typedef struct discovery {
  decision *decisions;
  uint32_t *start;
  bool *branches; /* whether each one's choices lead to different decisions */
  int count;
} discovery;

typedef struct sketch {
  arena *arena;
  schedule *schedule;
  const setting *setting;
  const decision *decisions; /* those that are known */
  int decision_count;
  const uint32_t *point; /* a choice for each of those */
  discovery *discovery;  /* takes in the other decisions; null once the space is made */
  int *claimed;          /* the stages whose loops some rule has scheduled */
  int claimed_count;
  int template;      /* during a discovery: 0 for the start, or 1 + the number of a template */
  int accumulator;   /* in a discovered kernel, the stage of its one loop; otherwise 0 */
  struct band *band; /* null unless the kernel runs by bands */
} sketch;

/* Draws a value; `start` is among the choices. What was never discovered stays at its start. If the
 * choices depend on other decisions, the value is the nearest to the point's. */
int64_t decide(sketch *k, int stage, const char *name, const choices *c, int64_t start);
/* The same, for a decision each of whose choices is explored for further decisions. */
int64_t decide_branch(sketch *k, int stage, const char *name, const choices *c, int64_t start);
/* Whether such a draw may look at its `start`, for a rule whose start is costly to find. */
bool needs_start(const sketch *k, int stage, const char *name, const choices *c);

void claim(sketch *k, int stage);
bool is_claimed(const sketch *k, int stage);

/* A rule is offered each stage that is not yet claimed, the last first, and may decline. */
typedef void rule(sketch *k, scheduled_stage *st);
