# A probe that was built for debugging would read far below the machine's limits.
shared_module('limits', probe_source, override_options: ['optimization=2', 'b_sanitize=none'])

executable('cost-model', 'cost_model.c', dependencies: tuner_internals)
