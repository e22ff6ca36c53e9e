tuner_sources += files(
  'expr.c',
  'facts.c',
  'linear.c',
  'simplify.c',
)
