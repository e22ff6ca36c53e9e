tuner_sources += files(
  'program.c',
  'tune.c',
)
