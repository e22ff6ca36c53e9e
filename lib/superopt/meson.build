tuner_sources += files(
  'evaluate.c',
  'field.c',
  'pairing.c',
  'verify.c',
  'witness.c',
)
