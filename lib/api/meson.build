tuner_sources += files(
  'compile.c',
  'compare.c',
  'equivalent.c',
  'function.c',
  'onnx.c',
  'primitives.c',
  'program.c',
  'request.c',
  'sampling.c',
  'schedule.c',
  'tune.c',
)
tuner_needs += dependency('libffi')
