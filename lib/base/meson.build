runtime_sources += files(
  'arena.c',
  'box.c',
  'bytes.c',
  'error.c',
  'file.c',
  'layout.c',
  'pages.c',
  'sized.c',
  'type.c',
  'version.c',
)
tuner_sources += files('key_set.c')
