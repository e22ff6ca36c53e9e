unit_tests += {
  'base-file': {'sources': files('file.c'), 'needs': runtime_internals},
  'base-layout': {'sources': files('layout.c'), 'needs': runtime_internals},
}
