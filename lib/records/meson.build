tuner_sources += files(
  'connection.c',
  'family.c',
  'records.c',
)
tuner_needs += dependency('sqlite3', version: '>=3.35')
