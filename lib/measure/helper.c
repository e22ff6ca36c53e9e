/* Finds the programs that compile and run candidates. */
#include "measure/helper.h"

#include "measure/places.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Each is relative to the binary that holds this code, or absolute. */
static const char *const places[] = {HELPER_PLACES};

static const char *executable_in(arena *a, const char *directory, const char *name) {
  const char *path = arena_format(a, "%s/%s", directory, name);
  return access(path, X_OK) == 0 ? path : NULL;
}

/* Null if it cannot be told. The loader gives the main program an empty name. */
static const char *own_directory(arena *a) {
  Dl_info symbol;
  struct link_map *binary = NULL;
  bool shared = dladdr1(places, &symbol, (void **)&binary, RTLD_DL_LINKMAP) && *binary->l_name;
  char *path = realpath(shared ? binary->l_name : "/proc/self/exe", NULL);
  if (!path)
    return NULL;
  arena_defer(a, free, path);
  *strrchr(path, '/') = '\0';
  return path;
}

static const char *find_near_library(arena *a, const char *name) {
  const char *own = own_directory(a), *path = NULL;
  for (int i = 0; i < COUNT_OF(places) && !path; i++) {
    if (places[i][0] == '/')
      path = executable_in(a, places[i], name);
    else if (own)
      path = executable_in(a, arena_format(a, "%s/%s", own, places[i]), name);
  }
  return path;
}

const char *helper_find(arena *a, const helper_options *options, const char *name) {
  const char *given = options->directory ? options->directory : secure_getenv(HELPERS_VARIABLE);
  bool chosen = given && *given;
  const char *path = chosen ? executable_in(a, given, name) : find_near_library(a, name);
  if (!path)
    arena_fail(a, TS_ERROR_HELPER,
               "cannot find the program %s in %s; give its directory in the helper_directory "
               "option or in " HELPERS_VARIABLE,
               name, chosen ? given : places[COUNT_OF(places) - 1]);
  return path;
}

bool helper_cancelled(const helper_options *options) {
  return options->cancelled && options->cancelled(options->user);
}

void helper_tell(const helper_options *options, const char *notice) {
  if (options->tell)
    options->tell(options->user, notice);
}
