tuner_sources += files(
  'loops.c',
  'memory.c',
  'stages.c',
  'state.c',
  'trace.c',
)
