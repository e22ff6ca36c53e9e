/* Reads and writes the table of discoveries. */
#include "records/routes.h"

#include "records/connection.h"

const char *routes_find(arena *a, database *db, const char *structure) {
  sqlite3_stmt *rows =
      sql_prepare(a, db, "SELECT routes FROM discoveries WHERE structure = ?", "t", structure);
  const char *found = NULL;
  while (sql_step(a, db, rows))
    found = sql_text(a, rows, 0);
  return found;
}

void routes_add(arena *a, database *db, const char *structure, const char *routes) {
  sql_step(a, db,
           sql_prepare(a, db, "REPLACE INTO discoveries VALUES (?, ?)", "tt", structure, routes));
}

void routes_visit(arena *a, database *db, routes_visitor visit, void *data) {
  sqlite3_stmt *rows = sql_prepare(a, db,
                                   "SELECT ifnull(structure, ''), ifnull(routes, '')"
                                   " FROM discoveries ORDER BY structure",
                                   "");
  arena *scratch = arena_child(a);
  while (sql_step(a, db, rows)) {
    visit(scratch, sql_text(scratch, rows, 0), sql_text(scratch, rows, 1), data);
    arena_release(scratch);
  }
}
