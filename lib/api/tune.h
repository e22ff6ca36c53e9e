/* ts_tune, for a caller that has a use for the runners before or afterwards. */
#pragma once

#include "measure/pool.h"

/* `runners` is null, or takes the place of those that the options call for. */
ts_status tune_on(runner_pool *runners, const ts_program *program, const ts_tune_options *options,
                  ts_module **module, ts_error *error);
