command_sources = files(
  'arguments.c',
  'execution.c',
  'inspect.c',
  'main.c',
  'npy.c',
  'progress.c',
  'report.c',
  'run.c',
  'tune.c',
)
