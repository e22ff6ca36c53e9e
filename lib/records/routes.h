/* What the superoptimiser has found, in a database: for the structure of a formula, the ways to
 * compute it. Both are text from superopt/cone.h, and nothing that is read here has been verified.
 */
#pragma once

#include "records/records.h"

/* Null if the structure has not been searched. */
const char *routes_find(arena *a, database *db, const char *structure);
/* Replaces those that the structure had. */
void routes_add(arena *a, database *db, const char *structure, const char *routes);

typedef void (*routes_visitor)(arena *a, const char *structure, const char *routes, void *data);
void routes_visit(arena *a, database *db, routes_visitor visit, void *data);
