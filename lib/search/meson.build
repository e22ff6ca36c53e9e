tuner_needs += dependency('libxxhash')
tuner_sources += files(
  'droplet.c',
  'key_set.c',
  'random.c',
  'space_access.c',
  'statistics.c',
  'strategies.c',
)
