native_sources = files(
  'native/builder.c',
  'native/modules.c',
  'native/native.c',
  'native/programs.c',
  'native/spaces.c',
  'native/tensors.c',
  'native/tuning.c',
)
subdir('tensorsched')
