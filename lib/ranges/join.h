/* Joins the plans of a family's variants into one module, in which they share their weights. */
#pragma once

#include "ranges/trim.h"

/* `plans` has one for each variant. */
module_parts join_variants(arena *a, const family *f, const trimmed_plan *plans);
