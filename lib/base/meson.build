runtime_sources += files(
  'arena.c',
  'bytes.c',
  'error.c',
  'file.c',
  'layout.c',
  'pages.c',
  'sized.c',
  'type.c',
  'version.c',
)
