/* The SQLite file under a database of records, and statements on it. */
#pragma once

#include "records/records.h"

#include <sqlite3.h>

struct database {
  sqlite3 *connection;
  const char *path;
  bool (*is_in_haste)(void *user); /* or null */
  void *user;
};

/* The statement lives until the arena is released. `types` has a letter for each parameter: i for
 * an int64_t, d for a double, t for a string or null, and b for a pointer and a size_t. */
sqlite3_stmt *sql_prepare(arena *a, database *db, const char *sql, const char *types, ...);
/* Whether there is another row. */
bool sql_step(arena *a, database *db, sqlite3_stmt *statement);
/* A copy of a column of the present row, or null. */
const char *sql_text(arena *a, sqlite3_stmt *row, int column);
