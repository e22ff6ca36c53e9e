/* Loads the shared objects of --plugin, and takes what they offer. */
#include "plugins.h"

#include "api/request.h"
#include "base/sized.h"
#include "search/callbacks.h"

#include <dlfcn.h>
#include <string.h>
#include <tensorsched/extend.h>

typedef ts_status setup_function(ts_tune_options *options, ts_extensions *extensions,
                                 ts_error *error);

typedef struct plugin {
  const char *path;
  ts_tune_options *options;
  ts_extensions *extensions;
} plugin;

/* It is never closed: its threads, or its handlers at exit, may outlast its callbacks. */
static setup_function *find_setup(arena *a, const char *path) {
  /* The loader would look for a bare name among the system's libraries. */
  void *object = dlopen(strchr(path, '/') ? path : arena_format(a, "./%s", path), RTLD_NOW);
  if (!object)
    arena_fail(a, TS_ERROR_IO, "cannot load it: %s", dlerror());
  setup_function *setup = (setup_function *)dlsym(object, "ts_plugin_setup");
  if (!setup)
    arena_fail(a, TS_ERROR_INVALID, "it exports no ts_plugin_setup; see <tensorsched/extend.h>");
  return setup;
}

static void defer_destruction(arena *a, destructor d) {
  if (d.destroy)
    arena_defer(a, d.destroy, d.user);
}

static bool takes(arena *a, const void *offered, const void *held, const char *what) {
  if (offered && held)
    arena_fail(a, TS_ERROR_INVALID,
               "it sets a %s, and an option or an earlier plugin has set one; leave one out", what);
  return offered;
}

static void take_offer(arena *a, const ts_tune_options *offer, ts_tune_options *options) {
  if (takes(a, offer->measurer, options->measurer, "measurer")) {
    ts_measurer measurer = read_measurer(a, offer->measurer);
    measurer.destroy = NULL;
    options->measurer = COPY_ARRAY(a, ts_measurer, &measurer, 1);
  }
  if (takes(a, offer->strategy, options->strategy, "strategy")) {
    ts_strategy strategy = read_strategy(a, offer->strategy);
    strategy.destroy = NULL;
    options->strategy = COPY_ARRAY(a, ts_strategy, &strategy, 1);
  }
  if (takes(a, offer->target, options->target, "target"))
    options->target = arena_format(a, "%s", offer->target);
}

static void load(arena *a, void *data) {
  const plugin *p = data;
  ts_tune_options offer = *p->options;
  offer.measurer = NULL;
  offer.strategy = NULL;
  offer.target = NULL;
  ts_error error = {TS_ERROR_SIZE};
  ts_status status = find_setup(a, p->path)(&offer, p->extensions, &error);
  defer_destruction(a, DESTRUCTOR_OF(offer.measurer, ts_measurer));
  defer_destruction(a, DESTRUCTOR_OF(offer.strategy, ts_strategy));
  require_success(a, status, "its ts_plugin_setup", &error);
  take_offer(a, &offer, p->options);
}

static void destroy_extensions(void *extensions) { ts_extensions_destroy(extensions); }

void plugins_load(arena *a, const char *const *paths, int count, ts_tune_options *options) {
  if (!count)
    return;
  plugin p = {.options = options};
  ts_error error = {0};
  if (ts_extensions_create(&p.extensions, &error) != TS_OK)
    arena_raise(a, &error);
  arena_defer(a, destroy_extensions, p.extensions);
  options->extensions = p.extensions;
  for (int i = 0; i < count; i++) {
    p.path = paths[i];
    if (arena_try(a, load, &p, &error) != TS_OK)
      arena_fail(a, error.status, "plugin %s: %s", p.path, error.message);
  }
}
