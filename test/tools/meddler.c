/* A plugin with a rule and a strategy that do nothing but say that they were called. */
#include <stdio.h>
#include <tensorsched/extend.h>

static ts_status say(const char *words) { return fputs(words, stderr) < 0 ? TS_ERROR_IO : TS_OK; }

static ts_status apply(void *user, ts_schedule *s, const ts_stage_info *stage, ts_error *error) {
  (void)user, (void)s, (void)stage, (void)error;
  return say("the rule was asked\n");
}

static ts_status begin(void *user, const ts_space *space, uint64_t seed, void **search,
                       ts_error *error) {
  (void)user, (void)space, (void)seed, (void)search, (void)error;
  return say("the strategy began\n");
}

static ts_status propose(void *search, uint32_t *points, uint32_t capacity, uint32_t *count,
                         ts_error *error) {
  (void)search, (void)points, (void)capacity, (void)error;
  *count = 0;
  return TS_OK;
}

static ts_status observe(void *search, const uint32_t *point, const ts_measurement *measurement,
                         ts_error *error) {
  (void)search, (void)point, (void)measurement, (void)error;
  return TS_OK;
}

static void destroy(void *user) {
  (void)user;
  say("the strategy was destroyed\n");
}

ts_status ts_plugin_setup(ts_tune_options *options, ts_extensions *extensions, ts_error *error) {
  static const ts_strategy strategy = {TS_STRATEGY_SIZE, NULL, begin,  propose,
                                       observe,          NULL, destroy};
  options->strategy = &strategy;
  return ts_extensions_add_rule(extensions, &(ts_rule){TS_RULE_SIZE, "meddler", .apply = apply},
                                error);
}
