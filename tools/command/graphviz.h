/* Draws a module for Graphviz's dot. */
#pragma once

#include "runtime/module.h"

/* The kernels and what passes between them, with each discovered kernel's µGraph inside it. */
void print_graphviz(arena *a, const module_parts *parts);
