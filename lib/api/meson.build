tuner_sources += files(
  'program.c',
)
