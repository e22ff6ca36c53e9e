project('tensorsched', 'c',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>=1.0.0',
  default_options: ['c_std=c11', 'buildtype=debugoptimized', 'warning_level=2',
                    'pkgconfig.relocatable=true'])

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE', '-DTS_VERSION="@0@"'.format(meson.project_version()),
  '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla', '-Wformat=2',
  '-Wno-format-nonliteral', '-Wno-missing-field-initializers', '-ffp-contract=off',
  language: 'c')

add_project_arguments(cc.get_supported_arguments('-Wshadow=local'), language: 'c')

with_tuner = get_option('tuner')
# Only the runner can do without it, and then knows no caches and pins no threads.
hwloc = dependency('hwloc', version: '>=2.5', required: with_tuner)
if hwloc.found()
  add_project_arguments('-DHAVE_HWLOC', language: 'c')
endif

public_headers = include_directories('include')
install_subdir('include/tensorsched', install_dir: get_option('includedir'))

subdir('lib')
subdir('tools')
if with_tuner
  subdir('bindings/onnxruntime')
  if get_option('python')
    subdir('bindings/python')
  endif
endif
if with_tuner and not meson.is_subproject()
  subdir('examples')
  subdir('bench')
  if get_option('tests')
    subdir('test')
  endif
endif
