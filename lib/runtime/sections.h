/* The tagged sections in which a .tsm file describes a module. */
#pragma once

#include "runtime/module.h"

void sections_write(writer *w, const module_parts *parts);

/* Checks only what reading itself needs; parts_fault does the rest. */
module_parts sections_read(reader *r);

/* One value, without its data. The name that is read points into the reader's data. */
void value_write(writer *w, const module_value *v);
module_value value_read(reader *r);
