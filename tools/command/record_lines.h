/* Tuning records as JSON lines. See docs/formats.md. */
#pragma once

#include "records/records.h"

void export_records(arena *a, database *db);
/* Adds all of the text's records or none. An error gives the name and the line. */
void import_records(arena *a, database *db, const char *name, const char *text, size_t size);
