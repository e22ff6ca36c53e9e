tuner_sources += files(
  'intrinsic.c',
  'loops.c',
  'memory.c',
  'stages.c',
  'state.c',
  'trace.c',
)
