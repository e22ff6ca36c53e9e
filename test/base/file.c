/* Reading and replacing files, in a directory of the test's own. */
#include "base/file.h"

#include "support/holdings.h"
#include "support/testing.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static ts_status put(const char *path, const char *text, ts_error *error) {
  return file_replace(path, (file_piece[]){{text, 1}, {text + 1, strlen(text) - 1}}, 2, error);
}

static void assert_holds(arena *a, const char *path, const char *text) {
  size_t size;
  const void *bytes = file_read(a, path, &size);
  assert_int_equal(size, strlen(text));
  assert_memory_equal(bytes, text, size);
}

ARENA_TEST(replacing_keeps_the_mode_and_follows_a_link) {
  enter_empty_directory(a);
  assert_int_equal(put("file", "the old text", NULL), TS_OK);
  assert_int_equal(chmod("file", 0640), 0);
  assert_int_equal(symlink("file", "link"), 0);
  assert_int_equal(put("link", "new", NULL), TS_OK);
  assert_holds(a, "file", "new");
  struct stat status;
  assert_int_equal(stat("file", &status), 0);
  assert_int_equal(status.st_mode & ACCESSPERMS, 0640);
  assert_int_equal(count_entries("."), 2);
}

ARENA_TEST(links_to_a_file_that_is_yet_to_be_made_stay_links) {
  enter_empty_directory(a);
  assert_int_equal(mkdir("folder", ACCESSPERMS), 0);
  assert_int_equal(symlink("folder/inner", "outer"), 0);
  assert_int_equal(symlink("file", "folder/inner"), 0);
  assert_int_equal(put("outer", "new", NULL), TS_OK);
  assert_holds(a, "folder/file", "new");
  assert_holds(a, "outer", "new");

  assert_int_equal(symlink("/no such folder/file", "folder/astray"), 0);
  ts_error error = {0};
  assert_int_equal(put("folder/astray", "new", &error), TS_ERROR_IO);
  assert_contains(error.message, "folder/astray: cannot write it: No such file");
  assert_int_equal(count_entries("folder"), 3);
}

ARENA_TEST(a_failed_write_leaves_the_old_file_and_nothing_else) {
  enter_empty_directory(a);
  assert_int_equal(put("file", "old", NULL), TS_OK);
  struct rlimit usual;
  assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
  (void)signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, usual.rlim_max});
  ts_error error = {0};
  ts_status status = put("file", "too long to fit", &error);
  setrlimit(RLIMIT_FSIZE, &usual);
  assert_int_equal(status, TS_ERROR_IO);
  assert_contains(error.message, "file: cannot write it: File too large");
  assert_holds(a, "file", "old");
  assert_int_equal(count_entries("."), 1);
}

/* The signal for a file that is too large kills the writer in the middle of its work. */
ARENA_TEST(a_killed_writer_leaves_the_old_file_and_nothing_else) {
  enter_empty_directory(a);
  int nameless = open(".", O_WRONLY | O_TMPFILE, 0600);
  if (nameless < 0)
    skip();
  close(nameless);
  assert_int_equal(put("file", "old", NULL), TS_OK);
  if (!fork()) {
    (void)signal(SIGXFSZ, SIG_DFL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, 4});
    _exit(put("file", "too long to fit", NULL));
  }
  int status;
  assert_true(wait(&status) > 0 && WTERMSIG(status) == SIGXFSZ);
  assert_holds(a, "file", "old");
  assert_int_equal(count_entries("."), 1);
}

ARENA_TEST(a_pipe_is_written_and_read_to_its_end) {
  enter_empty_directory(a);
  const char *text = arena_format(a, "%300000d", 7);
  assert_int_equal(mkfifo("pipe", 0600), 0);
  pid_t writer = fork();
  if (!writer)
    _exit(put("pipe", text, NULL));
  assert_holds(a, "pipe", text);
  int status;
  assert_int_equal(waitpid(writer, &status, 0), writer);
  assert_int_equal(status, 0);
}

ARENA_TEST(checking_a_path_names_the_obstacle_and_changes_nothing) {
  enter_empty_directory(a);
  ts_error error = {0};
  assert_int_equal(file_check_replaceable("new", &error), TS_OK);
  assert_int_equal(file_check_replaceable("missing/new", &error), TS_ERROR_IO);
  assert_contains(error.message, "missing/new: cannot write it: No such file");
  assert_int_equal(file_check_replaceable(".", &error), TS_ERROR_IO);
  assert_contains(error.message, "Is a directory");
  assert_int_equal(file_check_replaceable("", &error), TS_ERROR_IO);
  assert_int_equal(count_entries("."), 0);
}

static void read_path(arena *a, void *path) { file_read(a, path, &(size_t){0}); }

ARENA_TEST(what_cannot_be_read_is_named) {
  enter_empty_directory(a);
  assert_fails(read_path, "missing", TS_ERROR_IO, "missing: cannot open it: No such file");
  assert_fails(read_path, ".", TS_ERROR_IO, ".: cannot read it: Is a directory");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(replacing_keeps_the_mode_and_follows_a_link),
      cmocka_unit_test(links_to_a_file_that_is_yet_to_be_made_stay_links),
      cmocka_unit_test(a_failed_write_leaves_the_old_file_and_nothing_else),
      cmocka_unit_test(a_killed_writer_leaves_the_old_file_and_nothing_else),
      cmocka_unit_test(a_pipe_is_written_and_read_to_its_end),
      cmocka_unit_test(checking_a_path_names_the_obstacle_and_changes_nothing),
      cmocka_unit_test(what_cannot_be_read_is_named),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
