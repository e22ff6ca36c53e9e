/* Draws decisions for the rules, and keeps track of the stages that they have scheduled. */
#include "search/sketch.h"

#include "schedule/trace.h"

#include <string.h>

void choices_add(choices *c, int64_t value) {
  int at = 0;
  while (at < c->count && c->values[at] < value)
    at++;
  if (c->count == MAX_CHOICES || (at < c->count && c->values[at] == value))
    return;
  memmove(&c->values[at + 1], &c->values[at], (size_t)(c->count++ - at) * sizeof value);
  c->values[at] = value;
}

choices choices_of(int count, const int64_t *values) {
  choices c = {0};
  for (int i = 0; i < count; i++)
    choices_add(&c, values[i]);
  return c;
}

static void discover(sketch *k, int stage, const char *name, const choices *c, int64_t start) {
  uint32_t index = 0;
  while ((int)index + 1 < c->count && c->values[index] != start)
    index++;
  int count = k->decision_count;
  PUSH(k->arena, k->start, count, index);
  PUSH(k->arena, k->decisions, k->decision_count,
       (decision){name, COPY_ARRAY(k->arena, int64_t, c->values, c->count), c->count, stage});
}

int64_t decide(sketch *k, int stage, const char *name, const choices *c, int64_t start) {
  if (c->count < 2)
    return c->count ? c->values[0] : start;
  name = arena_format(k->arena, "t%d.%s", stage, name);
  if (!k->point)
    discover(k, stage, name, c, start);
  int64_t value = start;
  for (int d = 0; k->point && d < k->space->decision_count; d++)
    if (!strcmp(k->space->decisions[d].name, name))
      value = k->space->decisions[d].values[k->point[d]];
  schedule_note_decision(k->schedule, name, value);
  return value;
}

void claim(sketch *k, int stage) { PUSH(k->arena, k->claimed, k->claimed_count, stage); }

bool is_claimed(const sketch *k, int stage) {
  for (int i = 0; i < k->claimed_count; i++)
    if (k->claimed[i] == stage)
      return true;
  return false;
}
