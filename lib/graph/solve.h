/* Finds the cheapest plan of a menu. */
#pragma once

#include "graph/menu.h"
#include "measure/solver.h"

/* `costs` has one for each item, which is infinite for those that must not be chosen, and finite
 * for the greedy plan's. A segment that the solver gives up on keeps its greedy kernels. */
const plan *solve_menu(arena *a, solver *s, const menu *m, const double *costs);
