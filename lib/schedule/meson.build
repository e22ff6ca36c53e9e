tuner_sources += files(
  'intrinsic.c',
  'loops.c',
  'matmul.c',
  'memory.c',
  'stages.c',
  'state.c',
  'threads.c',
  'trace.c',
)
