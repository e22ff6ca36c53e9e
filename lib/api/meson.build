tuner_sources += files(
  'onnx.c',
  'program.c',
  'tune.c',
)
