/* Chooses the kernels of a program, by estimates and then by timing the best plans. */
#pragma once

#include "graph/assemble.h"
#include "graph/menu.h"

/* The request has no kernels yet. This fills in its `weight_bytes`, and its `stopped`. */
const plan *orchestrate(arena *a, const menu *m, tuning_request *request);

/* Without a solver, the menu has only one plan. */
menu_options menu_options_of(const tuning_request *request);
