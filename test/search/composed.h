/* Sets of extensions for tests. */
#pragma once

#include "search/rig.h"

#include <tensorsched/extend.h>

static inline void destroy_extensions(void *set) { ts_extensions_destroy(set); }

/* It lives as long as the arena. */
static inline ts_extensions *extensions_in(arena *a) {
  ts_extensions *set;
  assert_int_equal(ts_extensions_create(&set, NULL), TS_OK);
  arena_defer(a, destroy_extensions, set);
  return set;
}
