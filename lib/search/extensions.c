/* Checks and keeps what is added to the search from outside the library. */
#include "search/extensions.h"

#include "base/sized.h"
#include "ir/builder.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NAME = 64 };

void require_name(arena *a, ts_status status, const char *name, const char *what) {
  static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  size_t length = name ? strspn(name, letters) : 0;
  if (!length || length > MAX_NAME || name[length])
    arena_fail(a, status,
               "%s needs a name of 1 to %d letters, digits and underscores, not \"%.*s\"", what,
               MAX_NAME, MAX_NAME, name ? name : "");
}

ts_status ts_extensions_create(ts_extensions **extensions, ts_error *error) {
  if (!extensions)
    return error_set(error, TS_ERROR_INVALID, "ts_extensions_create needs a place for the set");
  *extensions = calloc(1, sizeof **extensions);
  return *extensions ? TS_OK : error_set(error, TS_ERROR_MEMORY, "out of memory");
}

void ts_extensions_destroy(ts_extensions *extensions) {
  if (extensions)
    arena_release(&extensions->memory);
  free(extensions);
}

/* ---- Adding ---- */

typedef union addition {
  ts_intrinsic intrinsic;
  ts_cost_model cost_model;
  ts_rule rule;
  ts_postprocessor postprocessor;
  ts_mutator mutator;
} addition;

typedef struct adding {
  ts_extensions *set;
  void (*keep)(arena *a, ts_extensions *set, addition *item);
  destructor destructor;
  addition item;
} adding;

static void run_destructor(void *data) {
  const destructor *d = data;
  if (d->destroy)
    d->destroy(d->user);
}

/* The destructor is armed last, so that nothing can fail once the set owns it. */
static void keep_addition(arena *a, void *data) {
  adding *job = data;
  destructor *kept = NEW(a, destructor);
  arena_defer(a, run_destructor, kept);
  job->keep(a, job->set, &job->item);
  *kept = job->destructor;
}

static ts_status add(adding *job, const void *given, sized_type type, ts_error *error) {
  ts_status status = job->set && given
                         ? sized_read(&job->item, type, given, error)
                         : error_set(error, TS_ERROR_INVALID,
                                     "the extensions or the %s to add is null", type.name);
  if (job->set && status == TS_OK)
    status = arena_try(&job->set->memory, keep_addition, job, error);
  if (status != TS_OK)
    run_destructor(&job->destructor);
  return status;
}

static void keep_intrinsic(arena *a, ts_extensions *set, addition *item) {
  const ts_intrinsic *i = &item->intrinsic;
  if (!i->name || !i->description || !i->implementation)
    arena_fail(a, TS_ERROR_INVALID,
               "an intrinsic needs a name, a description and an implementation");
  set->intrinsics =
      intrinsic_add(a, set->intrinsics, i->name, i->description->program, i->implementation);
}

ts_status ts_extensions_add_intrinsic(ts_extensions *extensions, const ts_intrinsic *intrinsic,
                                      ts_error *error) {
  adding job = {extensions, keep_intrinsic};
  return add(&job, intrinsic, SIZED(ts_intrinsic), error);
}

static void keep_cost_model(arena *a, ts_extensions *set, addition *item) {
  if (!item->cost_model.predict)
    arena_fail(a, TS_ERROR_INVALID, "a cost model needs predict");
  if (set->cost_model.predict)
    arena_fail(a, TS_ERROR_INVALID, "the extensions already have a cost model; use another set");
  set->cost_model = item->cost_model;
}

ts_status ts_extensions_set_cost_model(ts_extensions *extensions, const ts_cost_model *model,
                                       ts_error *error) {
  adding job = {extensions, keep_cost_model, DESTRUCTOR_OF(model, ts_cost_model)};
  return add(&job, model, SIZED(ts_cost_model), error);
}

/* Rules and postprocessors lend their names to their decisions, so no two may share one. */
static const char *keep_name(arena *a, const ts_extensions *set, const char *name,
                             const char *what) {
  require_name(a, TS_ERROR_INVALID, name, what);
  bool taken = false;
  for (int i = 0; i < set->rule_count; i++)
    taken |= !strcmp(set->rules[i].name, name);
  for (int i = 0; i < set->postprocessor_count; i++)
    taken |= !strcmp(set->postprocessors[i].name, name);
  if (taken)
    arena_fail(a, TS_ERROR_INVALID, "%s needs a name of its own, and \"%s\" is taken", what, name);
  return arena_format(a, "%s", name);
}

static void keep_rule(arena *a, ts_extensions *set, addition *item) {
  if (!item->rule.apply)
    arena_fail(a, TS_ERROR_INVALID, "a rule needs apply");
  item->rule.name = keep_name(a, set, item->rule.name, "a rule");
  PUSH(a, set->rules, set->rule_count, item->rule);
}

ts_status ts_extensions_add_rule(ts_extensions *extensions, const ts_rule *rule, ts_error *error) {
  adding job = {extensions, keep_rule, DESTRUCTOR_OF(rule, ts_rule)};
  return add(&job, rule, SIZED(ts_rule), error);
}

static void keep_postprocessor(arena *a, ts_extensions *set, addition *item) {
  if (!item->postprocessor.apply)
    arena_fail(a, TS_ERROR_INVALID, "a postprocessor needs apply");
  item->postprocessor.name = keep_name(a, set, item->postprocessor.name, "a postprocessor");
  PUSH(a, set->postprocessors, set->postprocessor_count, item->postprocessor);
}

ts_status ts_extensions_add_postprocessor(ts_extensions *extensions,
                                          const ts_postprocessor *postprocessor, ts_error *error) {
  adding job = {extensions, keep_postprocessor, DESTRUCTOR_OF(postprocessor, ts_postprocessor)};
  return add(&job, postprocessor, SIZED(ts_postprocessor), error);
}

static void keep_mutator(arena *a, ts_extensions *set, addition *item) {
  ts_mutator *mutator = &item->mutator;
  if (!mutator->mutate || !isfinite(mutator->weight) || mutator->weight < 0)
    arena_fail(a, TS_ERROR_INVALID,
               "a mutator needs mutate, and a weight that is finite and not negative");
  if (mutator->weight == 0)
    mutator->weight = 1;
  PUSH(a, set->mutators, set->mutator_count, *mutator);
}

ts_status ts_extensions_add_mutator(ts_extensions *extensions, const ts_mutator *mutator,
                                    ts_error *error) {
  adding job = {extensions, keep_mutator, DESTRUCTOR_OF(mutator, ts_mutator)};
  return add(&job, mutator, SIZED(ts_mutator), error);
}
