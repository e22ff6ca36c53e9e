/* Stands between the library and its sources of memory, to make them fail and to find leaks. */
#pragma once

/* The kinds of events for a sweep. An arena goes to the system for few of its requests. */
#define SYSTEM_MEMORY "allocation, mapping or thread"
#define ARENA_MEMORY "request to an arena"
#define SQLITE_MEMORY "allocation by SQLite"

/* It must come before SQLite's first use. */
void allocators_install(void);
/* What was obtained while a sweep was armed and is still held, and all that SQLite holds. */
long allocators_held(void);
