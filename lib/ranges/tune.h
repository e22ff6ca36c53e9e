/* Tunes a family at the largest size of each variant, all in one search. */
#pragma once

#include "ranges/family.h"
#include "runtime/module.h"
#include "search/tuner.h"

/* The request has no kernels yet. The parts lack their target and their threads. */
module_parts tune_family(arena *a, const family *f, tuning_request *request);
