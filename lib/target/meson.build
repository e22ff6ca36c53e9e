runtime_sources += files(
  'features.c',
  'host.c',
  'target.c',
)
tuner_sources += files(
  'description.c',
  'find.c',
  'versions.c',
)
tuner_needs += [hwloc, dependency('jansson', required: with_tuner)]
