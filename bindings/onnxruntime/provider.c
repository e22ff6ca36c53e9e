/* The execution provider of one session: it claims parts of graphs, and tunes them. */
#include "provider.h"

#include "claim.h"
#include "part.h"

#include <inttypes.h>
#include <time.h>

typedef struct provider {
  OrtEp interface; /* first, since ONNX Runtime hands back a pointer to it */
  engine engine;
  scope lasting; /* holds the settings, the modules and their parts */
  settings settings;
  workspace_pool workspaces;
  int part_count;
} provider;

static const char *get_name(const OrtEp *self) {
  (void)self;
  return PROVIDER_NAME;
}

/* ---- Claiming ---- */

typedef struct claiming {
  const provider *provider;
  const OrtGraph *graph;
  OrtEpGraphSupportInfo *claims;
} claiming;

static void claim(scope *s, void *data) {
  const claiming *c = data;
  graph g = graph_read(s, c->graph, &c->provider->settings);
  claim_parts(s, &g, c->claims);
}

static OrtStatus *get_capability(OrtEp *self, const OrtGraph *g, OrtEpGraphSupportInfo *claims) {
  const provider *p = (const provider *)self;
  /* A subgraph may have passed for the main graph. */
  if (p->part_count && !p->engine.numbers_parts)
    return NULL;
  return scope_run(&p->engine, claim, &(claiming){p, g, claims});
}

/* ---- Tuning ---- */

/* Of one graph's parts, which share the budget by their numbers of nodes. */
typedef struct compilation {
  provider *provider;
  double deadline;
  int64_t trials_left, trials_made; /* the second by the present part */
  size_t nodes_left;
  /* The present part. */
  const OrtGraph *handle;
  const OrtNode *fused;
  graph graph;
  part_model model;
  ts_module *module;
  OrtNodeComputeInfo *result;
} compilation;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int32_t watch(void *user, const ts_progress *progress) {
  compilation *c = user;
  const ts_measurement *m = progress->measurement;
  /* A failure that adds no trial is that of a start or of an earlier winner. */
  if (progress->notice)
    say(&c->provider->engine, ORT_LOGGING_LEVEL_WARNING, "%s", progress->notice);
  else if (m && m->message && (int64_t)progress->trials == c->trials_made)
    say(&c->provider->engine, ORT_LOGGING_LEVEL_WARNING, "kernel \"%s\": %s", progress->kernel_name,
        m->message);
  c->trials_made = (int64_t)progress->trials;
  return 0;
}

static ts_tune_options share_of_budget(const compilation *c) {
  ts_tune_options options = c->provider->settings.tuning;
  bool counts_time = options.seconds > 0, counts_trials = options.trials > 0;
  double share = (double)c->model.node_count / (double)c->nodes_left;
  options.seconds = counts_time ? share * (c->deadline - now()) : 0;
  options.trials = counts_trials ? (int64_t)(share * (double)c->trials_left) : 0;
  bool is_spent = (counts_time && options.seconds <= 0) || (counts_trials && options.trials <= 0);
  if (is_spent || !(counts_time || counts_trials)) {
    options.seconds = 0;
    options.trials = TS_NO_TRIALS;
  }
  return options;
}

static void keep_part(scope *s, void *data) {
  compilation *c = data;
  defer(s, (void (*)(void *))ts_module_destroy, c->module);
  c->result = part_create(s, c->module, &c->graph, &c->model, c->fused, &c->provider->workspaces);
}

static void compile_part(scope *s, void *data) {
  compilation *c = data;
  provider *p = c->provider;
  c->graph = graph_read(s, c->handle, &p->settings);
  c->model = model_write(s, &c->graph, 0);
  const ts_program *program = model_import(s, &c->model, NULL, NULL);
  ts_tune_options options = share_of_budget(c);
  options.monitor = &(ts_monitor){TS_MONITOR_SIZE, c, watch};
  ts_error error = {0};
  c->trials_made = 0;
  require_ours(s, ts_tune(program, &options, &c->module, &error), &error);
  require(s, scope_try(&p->lasting, keep_part, c));
  c->trials_left -= c->trials_made;
  c->nodes_left -= c->model.node_count;

  int number = p->part_count++;
  say(s->engine, ORT_LOGGING_LEVEL_INFO, "part %d: %zu nodes, %u kernels, %" PRId64 " trials",
      number, c->model.node_count, ts_module_kernel_count(c->module), c->trials_made);
  if (p->settings.modules) {
    const char *path = format(s, "%s/%d.tsm", p->settings.modules, number);
    require_ours(s, ts_module_save(c->module, path, &error), &error);
  }
}

static OrtStatus *compile(OrtEp *self, const OrtGraph **graphs, const OrtNode **fused, size_t count,
                          OrtNodeComputeInfo **results, OrtNode **context_nodes) {
  (void)context_nodes;
  provider *p = (provider *)self;
  compilation c = {p, now() + p->settings.tuning.seconds, p->settings.tuning.trials};
  OrtStatus *status = NULL;
  for (size_t i = 0, nodes = 0; i < count && !status; i++) {
    status = p->engine.api->Graph_GetNumNodes(graphs[i], &nodes);
    c.nodes_left += nodes;
  }
  for (size_t i = 0; i < count && !status; i++) {
    c.handle = graphs[i];
    c.fused = fused[i];
    c.result = NULL;
    status = scope_run(&p->engine, compile_part, &c);
    results[i] = c.result;
  }
  return status;
}

/* They end with the provider, which ONNX Runtime destroys next. */
static void release_parts(OrtEp *self, OrtNodeComputeInfo **parts, size_t count) {
  (void)self, (void)parts, (void)count;
}

/* ---- Its life ---- */

typedef struct creation {
  provider *provider;
  const OrtSessionOptions *options;
} creation;

static void read_settings(scope *s, void *data) {
  const creation *c = data;
  c->provider->settings = settings_read(s, c->options);
}

OrtStatus *provider_create(const engine *e, const OrtSessionOptions *options, OrtEp **made) {
  provider *p = malloc(sizeof *p);
  if (!p)
    return e->api->CreateStatus(ORT_FAIL, "tensorsched: out of memory");
  *p = (provider){{INTERFACE_VERSION, get_name, get_capability, compile, release_parts},
                  *e,
                  {&p->engine},
                  .workspaces = {PTHREAD_MUTEX_INITIALIZER}};
  OrtStatus *status = scope_try(&p->lasting, read_settings, &(creation){p, options});
  *made = status ? NULL : &p->interface;
  if (status)
    provider_destroy(&p->interface);
  return status;
}

void provider_destroy(OrtEp *self) {
  provider *p = (provider *)self;
  workspace_pool_clear(&p->workspaces);
  scope_release(&p->lasting);
  free(p);
}
