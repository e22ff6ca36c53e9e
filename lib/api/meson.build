tuner_sources += files(
  'compile.c',
  'onnx.c',
  'primitives.c',
  'program.c',
  'request.c',
  'sampling.c',
  'schedule.c',
  'tune.c',
)
