tuner_sources += files(
  'demand.c',
  'family.c',
  'generalize.c',
  'join.c',
  'kin.c',
  'trim.c',
  'tune.c',
)
