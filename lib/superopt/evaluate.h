/* Runs a program over the fields. */
#pragma once

#include "ir/program.h"
#include "superopt/field.h"

/* `elements` has an array for each input, and gets one for each computed tensor. Fails with
 * TS_ERROR_UNSUPPORTED where an index depends on an input. */
void field_evaluate(arena *a, field *f, const program *p, element **elements);
