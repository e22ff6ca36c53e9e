tuner_sources += files(
  'intrinsic.c',
  'loops.c',
  'matmul.c',
  'memory.c',
  'placement.c',
  'running_peak.c',
  'shared_loop.c',
  'stages.c',
  'state.c',
  'threads.c',
  'trace.c',
)
