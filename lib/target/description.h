/* A target that is described in a JSON file, as its differences from one that has a name. */
#pragma once

#include "target/target.h"

/* The result's vectors are still those of its base. */
target description_read(arena *a, const char *text, size_t size,
                        target (*find_base)(arena *a, const char *name));

/* The whole target, as target_find gives it for a file of this text. */
target target_of_text(arena *a, const char *text, size_t size);

/* Whether a name for target_find is the path of a description. */
bool target_is_file(const char *name);
