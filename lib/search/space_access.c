/* What a strategy may ask of a space. */
#include "search/space.h"

#include <string.h>

uint32_t ts_space_decision_count(const ts_space *space) { return (uint32_t)space->decision_count; }

const char *ts_space_decision_name(const ts_space *space, uint32_t decision) {
  return decision < ts_space_decision_count(space) ? space->decisions[decision].name : NULL;
}

uint32_t ts_space_choice_count(const ts_space *space, uint32_t decision) {
  return decision < ts_space_decision_count(space) ? (uint32_t)space->decisions[decision].count : 0;
}

int64_t ts_space_choice_value(const ts_space *space, uint32_t decision, uint32_t choice) {
  return choice < ts_space_choice_count(space, decision) ? space->decisions[decision].values[choice]
                                                         : 0;
}

const uint32_t *ts_space_start(const ts_space *space) { return space->start; }

uint32_t ts_space_neighbours(const ts_space *space, const uint32_t *point, uint32_t *neighbours,
                             uint32_t capacity) {
  size_t width = ts_space_decision_count(space);
  uint32_t count = 0;
  for (size_t d = 0; d < width; d++)
    for (int step = -1; step <= 1; step += 2) {
      int64_t choice = (int64_t)point[d] + step;
      if (choice < 0 || choice >= space->decisions[d].count)
        continue;
      if (count < capacity) {
        uint32_t *neighbour = memcpy(neighbours + count * width, point, width * sizeof *point);
        neighbour[d] = (uint32_t)choice;
      }
      count++;
    }
  return count;
}

uint32_t ts_space_decision_stage(const ts_space *space, uint32_t decision) {
  return decision < ts_space_decision_count(space) ? (uint32_t)space->decisions[decision].stage : 0;
}

ts_status ts_space_predict(const ts_space *space, const uint32_t *points, uint32_t count,
                           double *seconds, ts_error *error) {
  if (space->guidance.predict)
    return space->guidance.predict(space->guidance.data, points, count, seconds, error);
  for (uint32_t i = 0; i < count; i++)
    seconds[i] = 1;
  return TS_OK;
}

const uint32_t *ts_space_hint(const ts_space *space, uint32_t index) {
  return index < (uint32_t)space->guidance.hint_count ? space->guidance.hints[index] : NULL;
}

uint64_t ts_space_exploration(const ts_space *space) { return space->guidance.exploration; }
