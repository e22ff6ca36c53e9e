runtime_sources += files(
  'features.c',
  'target.c',
)
tuner_sources += files(
  'find.c',
)
tuner_needs += dependency('hwloc', version: '>=2.5')
