probe_source = files('probes.c')
command_sources = probe_source + files(
  'advise.c',
  'arguments.c',
  'check.c',
  'db.c',
  'inspect.c',
  'main.c',
  'npy.c',
  'progress.c',
  'record_lines.c',
  'report.c',
  'roofline.c',
  'run.c',
  'sizes.c',
  'tune.c',
  'what_ifs.c',
)
