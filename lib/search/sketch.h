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

typedef struct sketch {
  arena *arena;
  schedule *schedule;
  const setting *setting;
  const ts_space *space;
  const uint32_t *point; /* null in the first run, which discovers the decisions */
  decision *decisions;   /* what that run has discovered */
  uint32_t *start;
  int decision_count;
  int *claimed; /* the stages whose loops some rule has scheduled */
  int claimed_count;
} sketch;

/* Draws a value. The choices must not depend on other decisions, and `start` is among them. What is
 * drawn only at some points is no decision of the space unless it is drawn at the start. */
int64_t decide(sketch *k, int stage, const char *name, const choices *c, int64_t start);

void claim(sketch *k, int stage);
bool is_claimed(const sketch *k, int stage);

/* A rule is offered each stage that is not yet claimed, the last first, and may decline. */
typedef void rule(sketch *k, scheduled_stage *st);
