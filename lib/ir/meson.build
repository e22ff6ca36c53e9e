tuner_sources += files(
  'expr.c',
  'facts.c',
  'interpret.c',
  'linear.c',
  'print.c',
  'program.c',
  'scalar.c',
  'simplify.c',
  'structure.c',
)
