/* Lists the built-in strategies by name. */
#include "search/strategies.h"

#include "base/arena.h"

#include <string.h>

static const struct {
  const char *name;
  const ts_strategy *strategy;
} strategies[] = {
    {"droplet", &droplet_strategy},   {"evolutionary", &evolutionary_strategy},
    {"hybrid", &hybrid_strategy},     {"random", &random_strategy},
    {"template", &template_strategy},
};

const ts_strategy *ts_strategy_find(const char *name) {
  for (int i = 0; name && i < COUNT_OF(strategies); i++)
    if (strcmp(strategies[i].name, name) == 0)
      return strategies[i].strategy;
  return NULL;
}
