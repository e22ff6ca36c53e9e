tuner_needs += dependency('libxxhash')
tuner_sources += files(
  'budget.c',
  'droplet.c',
  'history.c',
  'key_set.c',
  'podium.c',
  'random.c',
  'round.c',
  'scheduler.c',
  'space_access.c',
  'start.c',
  'statistics.c',
  'strategies.c',
  'timing.c',
  'tuner.c',
)
