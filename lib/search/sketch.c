/* Draws decisions for the rules, and keeps track of the stages that they have scheduled. */
#include "search/sketch.h"

#include "schedule/trace.h"

#include <stdlib.h>
#include <string.h>

/* It ends the exploration of branches that never run out. */
enum { MAX_DECISIONS = 256 };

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

choices powers_of_two(int64_t least, int64_t most) {
  choices c = CHOICES(least);
  for (int64_t value = least; value <= most; value *= 2)
    choices_add(&c, value);
  return c;
}

static int nearest_index(const choices *c, int64_t value) {
  int at = 0;
  while (at + 1 < c->count && llabs(c->values[at + 1] - value) < llabs(c->values[at] - value))
    at++;
  return at;
}

int64_t choices_nearest(const choices *c, int64_t value) {
  return c->values[nearest_index(c, value)];
}

/* Among the decisions drawn by one name. */
typedef struct lookup {
  int exact, first; /* with the same choices and with any, or -1 */
  int count;
} lookup;

static lookup look_up(const decision *decisions, int count, const char *name, const choices *c) {
  lookup found = {-1, -1};
  for (int d = 0; d < count; d++) {
    if (strcmp(decisions[d].drawn_as, name) != 0)
      continue;
    if (!found.count++)
      found.first = d;
    if (decisions[d].count == c->count &&
        !memcmp(decisions[d].values, c->values, (size_t)c->count * sizeof *c->values))
      found.exact = d;
  }
  return found;
}

static int discover(arena *a, discovery *all, decision drawn, uint32_t start, bool branches) {
  int starts = all->count, marks = all->count;
  PUSH(a, all->start, starts, start);
  PUSH(a, all->branches, marks, branches);
  PUSH(a, all->decisions, all->count, drawn);
  return all->count - 1;
}

static const char *full_name(const sketch *k, int stage, const char *name) {
  return arena_format(k->arena, "t%d.%s", stage, name);
}

static int64_t draw(sketch *k, int stage, const char *name, const choices *c, int64_t start,
                    bool branches) {
  if (c->count < 2)
    return c->count ? c->values[0] : start;
  arena *a = k->arena;
  discovery *all = k->discovery;
  name = full_name(k, stage, name);
  lookup found = all ? look_up(all->decisions, all->count, name, c)
                     : look_up(k->decisions, k->decision_count, name, c);
  if (found.exact < 0 && all && all->count < MAX_DECISIONS) {
    decision drawn = {found.count ? arena_format(a, "%s.%d", name, found.count + 1) : name,
                      COPY_ARRAY(a, int64_t, c->values, c->count), c->count, stage, name};
    found.exact = discover(a, all, drawn, (uint32_t)nearest_index(c, start), branches);
  }
  int d = found.exact >= 0 ? found.exact : found.first;
  int64_t value = start;
  if (d >= 0) {
    const decision *known = all ? &all->decisions[d] : &k->decisions[d];
    uint32_t choice = all && d >= k->decision_count ? all->start[d] : k->point[d];
    value = choices_nearest(c, known->values[choice]);
    name = known->name;
  }
  schedule_note_decision(k->schedule, name, value);
  return value;
}

int64_t decide(sketch *k, int stage, const char *name, const choices *c, int64_t start) {
  return draw(k, stage, name, c, start, false);
}

int64_t decide_branch(sketch *k, int stage, const char *name, const choices *c, int64_t start) {
  return draw(k, stage, name, c, start, true);
}

bool needs_start(const sketch *k, int stage, const char *name, const choices *c) {
  if (c->count < 2)
    return !c->count;
  return k->discovery ||
         !look_up(k->decisions, k->decision_count, full_name(k, stage, name), c).count;
}

void claim(sketch *k, int stage) { PUSH(k->arena, k->claimed, k->claimed_count, stage); }

bool is_claimed(const sketch *k, int stage) {
  for (int i = 0; i < k->claimed_count; i++)
    if (k->claimed[i] == stage)
      return true;
  return false;
}
