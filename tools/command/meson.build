command_sources = files(
  'arguments.c',
  'check.c',
  'db.c',
  'execution.c',
  'inspect.c',
  'main.c',
  'npy.c',
  'progress.c',
  'record_lines.c',
  'report.c',
  'run.c',
  'tune.c',
)
