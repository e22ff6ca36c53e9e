xgboost = dependency('xgboost', version: '>=1.6', required: get_option('xgboost'))
tuner_needs += xgboost
tuner_sources += files(
  'caches.c',
  'describe.c',
  'gpu.c',
  'model.c',
  'prior.c',
  'statements.c',
  'trips.c',
  xgboost.found() ? 'trees.c' : 'no_trees.c',
)
