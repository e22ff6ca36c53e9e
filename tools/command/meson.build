probe_source = files('probes.c')
command_sources = probe_source + files(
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
  'roofline.c',
  'run.c',
  'tune.c',
)
