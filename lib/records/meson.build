tuner_sources += files(
  'connection.c',
  'family.c',
  'records.c',
  'routes.c',
)
tuner_needs += dependency('sqlite3', version: '>=3.35')
