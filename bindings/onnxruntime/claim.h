/* Chooses the parts of a graph that tensorsched takes. */
#pragma once

#include "graph.h"

void claim_parts(scope *s, graph *g, OrtEpGraphSupportInfo *claims);
