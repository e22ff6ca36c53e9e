tuner_sources += files(
  'expr.c',
)
