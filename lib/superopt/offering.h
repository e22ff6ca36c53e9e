/* The items that discoveries add to a menu, whether they were searched for or replayed. */
#pragma once

#include "superopt/discover.h"
#include "superopt/pieces.h"

#include <inttypes.h>

/* The line of a trace that has a recipe, after the hash of its piece. */
#define RECIPE_START "# graph "
#define RECIPE_LINE RECIPE_START "%016" PRIx64 " "

typedef struct offering {
  arena *arena;
  const menu *menu;
  cutter *cutter;
  menu_item *items;
  int count;
} offering;

/* The piece as a kernel that lasts as long as the items do. */
const planned_kernel *offering_piece(const offering *o, const piece *p);
/* The discovery may have been made for another piece of the same structure. */
void offering_add(offering *o, const piece *p, const planned_kernel *cut, const discovered *d);
