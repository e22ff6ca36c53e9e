/* A target that is described in a JSON file, as its differences from one that has a name. */
#pragma once

#include "target/target.h"

/* The result's vectors are still those of its base. Every error starts with the path. */
target description_read(arena *a, const char *path,
                        target (*find_base)(arena *a, const char *name));

/* Whether a name for target_find is the path of a description. */
bool target_is_file(const char *name);
