/* What the process holds beside memory: files, descriptors and children. */
#pragma once

#include "base/arena.h"

/* Makes a new directory the current one. It is removed with the arena. */
void enter_empty_directory(arena *a);
int count_entries(const char *directory);
void assert_no_children(void);

static inline int count_descriptors(void) { return count_entries("/proc/self/fd"); }
