/* Records come back under their key, serve others as hints, and outlive a killed writer. */
#include "records/records.h"
#include "base/file.h"
#include "support/building.h"
#include "support/testing.h"

#include <locale.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WRITERS = 4, BATCHES = 20 };

static void remove_file(void *path) { unlink(path); }

static char *new_path(arena *a) {
  char *path = arena_format(a, "/tmp/records-XXXXXX");
  assert_int_equal(close(mkstemp(path)) || unlink(path), 0);
  arena_defer(a, remove_file, path);
  return path;
}

static record_key matmul_key(arena *a, int64_t n, int threads) {
  ts_builder *b = ts_builder_create();
  ts_tensor x = ts_input(b, "x", TS_F32, SHAPE(n, n));
  ts_output(b, "y", ts_matmul(b, x, x));
  return (record_key){finish_in(a, b)->program, "machine", "compiler", threads};
}

static stored_record timed(const char *trace, const double *seconds) {
  return (stored_record){trace, {TS_MEASUREMENT_SIZE, TS_MEASURED, seconds, NULL, 1}};
}

static void assert_traces(arena *a, record_list list, const char *expected) {
  const char *joined = "";
  for (int i = 0; i < list.count; i++)
    joined = arena_format(a, "%s%s", joined, list.items[i].trace);
  assert_string_equal(joined, expected);
}

ARENA_TEST(records_come_best_first_and_are_only_hints_to_other_keys) {
  database *db = records_open(a, new_path(a), RECORDS_CREATE);
  record_key key = matmul_key(a, 64, 1), far = matmul_key(a, 8, 1), near = matmul_key(a, 80, 1);
  const double times[] = {0.1, 0.2, 0.3};
  stored_record records[] = {{"d", {TS_MEASUREMENT_SIZE, TS_CRASHED, .message = "it's"}},
                             timed("c", &times[1]),
                             timed("b", &times[0]),
                             timed("a", &times[2]),
                             timed("f", times),
                             timed("n", times)};
  records[3].winner = true;
  records_add(a, db, &key, records, 4);
  records_add(a, db, &far, &records[4], 1);
  records_add(a, db, &near, &records[5], 1);
  record_list found = records_find(a, db, &key);
  assert_traces(a, found, "abcd");
  assert_true(found.items[1].measurement.samples[0] == times[0]);
  assert_string_equal(found.items[3].measurement.message, "it's");
  assert_traces(a, records_hints(a, db, &key, 9), "nf");
  key.threads = 2;
  assert_traces(a, records_find(a, db, &key), "");
  assert_traces(a, records_hints(a, db, &key, 4), "bcan");
}

ARENA_TEST(a_record_of_another_cpu_thread_count_or_compiler_is_a_hint_and_no_measurement) {
  database *db = records_open(a, new_path(a), RECORDS_CREATE);
  record_key key = matmul_key(a, 8, 1), others[] = {key, key, key};
  target t = target_named(a, "x86-64-v3");
  for (record_key *k = others; k < others + COUNT_OF(others); k++)
    k->machine = key.machine = records_machine(a, &t, "one model");
  others[0].machine = records_machine(a, &t, "another model");
  others[1].threads = 2;
  others[2].compiler = "a later compiler";
  stored_record r = timed("a", &(double){0.1});
  records_add(a, db, &key, &r, 1);
  assert_traces(a, records_find(a, db, &key), "a");
  for (int i = 0; i < COUNT_OF(others); i++) {
    assert_traces(a, records_find(a, db, &others[i]), "");
    assert_traces(a, records_hints(a, db, &others[i], 4), "a");
  }
}

ARENA_TEST(records_pass_between_hosts_with_and_without_a_decimal_comma) {
  const char *path = new_path(a), *locales[] = {"comma", "C"};
  const double times[] = {1.0 / 3, 2.5};
  record_key key = matmul_key(a, 8, 1);
  for (int i = 0; i < COUNT_OF(locales); i++) {
    assert_non_null(setlocale(LC_NUMERIC, locales[i]));
    stored_record r = timed(locales[i], &times[i]);
    records_add(a, records_open(a, path, RECORDS_CREATE), &key, &r, 1);
  }
  for (int i = 0; i < COUNT_OF(locales); i++) {
    assert_non_null(setlocale(LC_NUMERIC, locales[i]));
    record_list found = records_find(a, records_open(a, path, RECORDS_CREATE), &key);
    assert_traces(a, found, "commaC");
    for (int n = 0; n < COUNT_OF(times); n++)
      assert_true(found.items[n].measurement.samples[0] == times[n]);
  }
}

/* The writer with 0 threads is killed. */
static void write_batches(arena *a, const char *path, int writer) {
  record_key key = matmul_key(a, 8, writer);
  database *db = records_open(a, path, RECORDS_CREATE);
  const double seconds = 1;
  stored_record r = timed("t", &seconds);
  for (int i = 0; i < BATCHES; i++)
    records_add(a, db, &key, &r, 1);
  _exit(writer ? 0 : raise(SIGKILL));
}

ARENA_TEST(four_writers_create_one_file_and_a_killed_one_loses_nothing) {
  const char *path = new_path(a);
  for (int i = 0; i < WRITERS; i++)
    if (!fork())
      write_batches(a, path, i);
  while (wait(NULL) > 0)
    continue;
  database *db = records_open(a, path, RECORDS_READ);
  for (int i = 0; i < WRITERS; i++) {
    record_key key = matmul_key(a, 8, i);
    assert_int_equal(records_find(a, db, &key).count, BATCHES);
  }
}

static void create(arena *a, void *path) { records_open(a, path, RECORDS_CREATE); }

static void assert_refused_untouched(arena *a, char *path, const char *words) {
  size_t size, size_after;
  const void *before = file_read(a, path, &size);
  assert_fails(create, path, TS_ERROR_FORMAT, words);
  assert_memory_equal(before, file_read(a, path, &size_after), size);
  assert_int_equal(size, size_after);
  assert_int_equal(access(arena_format(a, "%s-wal", path), F_OK), -1);
}

ARENA_TEST(a_newer_foreign_or_damaged_file_is_refused_untouched) {
  static const char *const changes[][2] = {{"PRAGMA user_version = 2", "version 2"},
                                           {"PRAGMA application_id = 7", "not a database of"}};
  for (int i = 0; i < COUNT_OF(changes); i++) {
    char *path = new_path(a);
    assert_succeeds(create, path);
    sqlite3 *other;
    assert_int_equal(sqlite3_open(path, &other), SQLITE_OK);
    assert_int_equal(sqlite3_exec(other, changes[i][0], NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(other);
    assert_refused_untouched(a, path, changes[i][1]);
  }
  char *path = new_path(a);
  assert_succeeds(create, path);
  assert_int_equal(truncate(path, 9000), 0);
  assert_refused_untouched(a, path, "damaged");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(records_come_best_first_and_are_only_hints_to_other_keys),
      cmocka_unit_test(
          a_record_of_another_cpu_thread_count_or_compiler_is_a_hint_and_no_measurement),
      cmocka_unit_test(records_pass_between_hosts_with_and_without_a_decimal_comma),
      cmocka_unit_test(four_writers_create_one_file_and_a_killed_one_loses_nothing),
      cmocka_unit_test(a_newer_foreign_or_damaged_file_is_refused_untouched),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
