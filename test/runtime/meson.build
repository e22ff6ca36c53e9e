failing_allocations = declare_dependency(dependencies: runtime_internals,
  link_args: ['-Wl,--wrap=calloc', '-Wl,--wrap=posix_memalign'])

unit_tests += {
  'runtime-format': {'sources': files('format.c', 'sample.c'), 'needs': runtime_internals},
  'runtime-module': {'sources': files('module.c', 'sample.c'), 'needs': failing_allocations},
  'runtime-phases': {'sources': files('phases.c', 'sample.c'), 'needs': runtime_internals},
}
unit_tests += {'runtime-executor': {'sources': files('executor.c'), 'needs': runtime_internals}}
