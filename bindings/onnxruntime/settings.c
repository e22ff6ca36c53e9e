/* Reads the provider's options from a session's configuration. */
#include "settings.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

/* ONNX Runtime files a provider's options under its name, in lower case. */
static const char PREFIX[] = "ep.tensorschedexecutionprovider.";
static const char DIM_PREFIX[] = "dim.";

typedef struct option {
  const char *name, *text;
} option;

static int64_t number(scope *s, option o, int64_t least, int64_t most) {
  char *end;
  errno = 0;
  int64_t value = strtoll(o.text, &end, 10);
  if (!isdigit((unsigned char)*o.text) || *end || errno || value < least || value > most)
    fail(s, ORT_INVALID_ARGUMENT,
         "the option \"%s\" takes a whole number from %" PRId64 " to %" PRId64 ", and not \"%s\"",
         o.name, least, most, o.text);
  return value;
}

static ts_dim_info dimension(scope *s, option o) {
  const char *dots = strstr(o.text, "..");
  option first = {o.name, dots ? format(s, "%.*s", (int)(dots - o.text), o.text) : o.text};
  option last = {o.name, dots ? dots + 2 : o.text};
  int64_t least = number(s, first, 0, INT64_MAX);
  return (ts_dim_info){TS_DIM_INFO_SIZE, o.name + strlen(DIM_PREFIX), least,
                       number(s, last, least, INT64_MAX)};
}

static const ts_strategy *strategy(scope *s, option o) {
  const ts_strategy *found = ts_strategy_find(o.text);
  if (!found)
    fail(s, ORT_INVALID_ARGUMENT, "there is no strategy \"%s\"", o.text);
  return found;
}

/* It is tried now, so that no tuning is lost to it. */
static const char *directory(scope *s, option o) {
  if (!*o.text || access(format(s, "%s/.", o.text), W_OK) != 0)
    fail(s, ORT_INVALID_ARGUMENT,
         "the option \"%s\" takes a directory that can be written, and not \"%s\"", o.name, o.text);
  return o.text;
}

static const char *between_commas(scope *s, option o) {
  char *list = format(s, ",%s,", o.text);
  for (char *space = list; (space = strchr(space, ' '));)
    *space = ',';
  return list;
}

static void take_option(scope *s, settings *all, option o) {
  ts_tune_options *tuning = &all->tuning;
  if (!strncmp(o.name, DIM_PREFIX, strlen(DIM_PREFIX)))
    all->dims[all->dim_count++] = dimension(s, o);
  else if (!strcmp(o.name, "time"))
    tuning->seconds = (double)number(s, o, 0, INT32_MAX);
  else if (!strcmp(o.name, "trials"))
    tuning->trials = number(s, o, 0, INT32_MAX);
  else if (!strcmp(o.name, "database"))
    tuning->database = o.text;
  else if (!strcmp(o.name, "threads"))
    tuning->threads = (uint32_t)number(s, o, 0, INT32_MAX);
  else if (!strcmp(o.name, "concurrent"))
    tuning->concurrent = (uint32_t)number(s, o, 1, INT32_MAX);
  else if (!strcmp(o.name, "seed"))
    tuning->seed = (uint64_t)number(s, o, 0, INT64_MAX);
  else if (!strcmp(o.name, "strategy"))
    tuning->strategy = strategy(s, o);
  else if (!strcmp(o.name, "winograd"))
    tuning->forbidden |= number(s, o, 0, 1) ? 0 : TS_WINOGRAD;
  else if (!strcmp(o.name, "superopt"))
    tuning->forbidden |= number(s, o, 0, 1) ? 0 : TS_SUPEROPT;
  else if (!strcmp(o.name, "bf16"))
    tuning->allowed = number(s, o, 0, 1) ? TS_BF16_PRODUCTS : 0;
  else if (!strcmp(o.name, "exclude"))
    all->excluded = between_commas(s, o);
  else if (!strcmp(o.name, "modules"))
    all->modules = directory(s, o);
  else
    fail(s, ORT_INVALID_ARGUMENT,
         "there is no option \"%s\"; choose from time, trials, database, threads, concurrent, "
         "seed, strategy, winograd, superopt, bf16, exclude, modules and dim.NAME",
         o.name);
}

settings settings_read(scope *s, const OrtSessionOptions *options) {
  OrtKeyValuePairs *entries;
  ORT(s, GetSessionOptionsConfigEntries, options, &entries);
  defer(s, (void (*)(void *))s->engine->api->ReleaseKeyValuePairs, entries);
  const char *const *keys, *const *texts;
  size_t count;
  s->engine->api->GetKeyValuePairs(entries, &keys, &texts, &count);
  settings all = {{TS_TUNE_OPTIONS_SIZE}, NEW(s, ts_dim_info, count), .excluded = ""};
  for (size_t i = 0; i < count; i++) {
    if (!strncmp(keys[i], PREFIX, strlen(PREFIX)))
      take_option(s, &all, (option){keys[i] + strlen(PREFIX), texts[i]});
    if (!strcmp(keys[i], "ep.context_enable") && !strcmp(texts[i], "1"))
      fail(s, ORT_NOT_IMPLEMENTED,
           "it writes no EPContext models; keep a tuning with the option \"database\"");
  }
  return all;
}

const ts_dim_info *settings_dim(const settings *given, const char *name) {
  for (size_t i = 0; i < given->dim_count; i++)
    if (!strcmp(given->dims[i].name, name))
      return &given->dims[i];
  return NULL;
}
