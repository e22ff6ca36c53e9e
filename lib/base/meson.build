runtime_sources += files(
  'arena.c',
  'bytes.c',
  'error.c',
  'type.c',
)
