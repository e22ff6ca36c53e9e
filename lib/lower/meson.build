tuner_sources += files(
  'loops.c',
)
