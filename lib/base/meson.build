runtime_sources += files(
  'arena.c',
  'bytes.c',
  'error.c',
  'sized.c',
  'type.c',
)
