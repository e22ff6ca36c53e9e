/* What the process holds beside memory: files, descriptors and children. */
#include "support/holdings.h"

#include "support/testing.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
  (void)status, (void)kind, (void)walk;
  return remove(path);
}

static void remove_tree(void *path) { nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS); }

void enter_empty_directory(arena *a) {
  char *path = mkdtemp(arena_format(a, "%s/tensorsched-test-XXXXXX", P_tmpdir));
  assert_non_null(path);
  arena_defer(a, remove_tree, path);
  assert_int_equal(chdir(path), 0);
}

int count_entries(const char *directory) {
  DIR *entries = opendir(directory);
  int count = -2;
  while (readdir(entries))
    count++;
  closedir(entries);
  return count;
}

void assert_no_children(void) {
  assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
  assert_int_equal(errno, ECHILD);
}
