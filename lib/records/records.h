/* A database of what tunings have measured, which any number of processes may use at once.
 *
 * Every call fails through its arena, with an error that starts with the database's path. What it
 * returns lives in that arena. Nothing that is read here has been replayed or checked. */
#pragma once

#include "ir/program.h"
#include "target/target.h"

#include <tensorsched/tensorsched.h>

typedef struct database database;

/* All that a time depends on but the schedule. Times under one key can be compared. */
typedef struct record_key {
  const program *program; /* only its structure counts */
  const char *machine;    /* from records_machine */
  const char *compiler;   /* the version of whatever turns traces into code */
  int threads;
  bool cold_weights;
  bool custom_measurer;
  const char *kernel_name; /* for people, and no part of the key: the first one given is kept */
} record_key;

typedef struct stored_record {
  const char *trace;
  ts_measurement measurement; /* the samples of a TS_MEASURED one are positive and finite */
  bool winner;                /* of its tuning's finals */
  int64_t created;            /* in microseconds since 1970; records_add takes 0 to mean now */
} stored_record;

typedef struct record_list {
  const stored_record *items;
  int count;
} record_list;

/* Names the target, its features, vector width and caches, and the model of the CPU that times. */
const char *records_machine(arena *a, const target *t, const char *model);

typedef enum records_access { RECORDS_READ, RECORDS_WRITE, RECORDS_CREATE } records_access;

/* The database is closed when the arena is released. Only RECORDS_CREATE makes a missing file. A
 * file that is damaged, another program's or a newer version's is refused and left as it is. One
 * that is read-only opens, and then every write fails. */
database *records_open(arena *a, const char *path, records_access access);

/* A call waits a minute for another process's lock, or half a second if this says so. */
void records_set_haste(database *db, bool (*is_in_haste)(void *user), void *user);

/* Adds all of the records or none, and once it returns they outlive a kill of the process. Records
 * never change: to mark a winner, add its trace again. */
void records_add(arena *a, database *db, const record_key *key, const stored_record *records,
                 int count);

/* Every record of the key, so a trace may come more than once. First come the winners and the times
 * that no finals have judged, being later than all winners; then the other times; then the
 * failures. Each part is sorted by its medians. */
record_list records_find(arena *a, database *db, const record_key *key);

/* Up to `limit` measured records with distinct traces that may suit the key's kernel: its own best
 * under other keys, then the best of the kernels that differ from it only in extents and index
 * constants, the nearest first. The trace of such a kernel need not replay on this one. */
record_list records_hints(arena *a, database *db, const record_key *key, int limit);

/* Runs the body in an arena of its own, and keeps all that it adds or nothing. A record that is
 * there already, with the same time of creation, is never added again. */
void records_transaction(arena *a, database *db, void (*body)(arena *a, void *data), void *data);

typedef void (*key_visitor)(arena *a, const record_key *key, record_list records, void *data);
/* Visits every key, the oldest first, each in an arena of its own. */
void records_visit(arena *a, database *db, key_visitor visit, void *data);

/* Keeps the winners and the `keep` fastest records of each key, and shrinks the file. */
void records_prune(arena *a, database *db, int64_t keep);
