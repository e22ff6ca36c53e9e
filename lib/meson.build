private_headers = include_directories('.')

# Each folder adds its files, and what they need, to one of three parts:
# the runtime, the rest of the library, or the code generator that only the compiler links.
runtime_sources = []
runtime_needs = []
tuner_sources = []
tuner_needs = [cc.find_library('m')]
codegen_sources = []
codegen_needs = []

# What the runner program compiles of the tuner's files, and where it is installed.
shared_with_runner = files(
  'measure/execution.c',
  'measure/expectation.c',
  'measure/fence.c',
  'measure/protocol.c',
  'measure/sampling.c',
  'target/device.c',
  'target/here.c',
)
tuner_sources += shared_with_runner
helper_directory = get_option('libexecdir') / 'tensorsched'

folders = ['base', 'target', 'runtime', 'ir', 'schedule', 'lower', 'codegen', 'measure',
           'records', 'cost', 'search', 'graph', 'superopt', 'ranges', 'onnx', 'api']
foreach folder : with_tuner ? folders : ['base', 'target', 'runtime']
  subdir(folder)
endforeach

part_options = {
  'include_directories': [public_headers, private_headers],
  'gnu_symbol_visibility': 'hidden',
  'pic': true,
  # The library never aborts, and the code that protobuf-c generates has assertions.
  'override_options': ['b_ndebug=true'],
}
runtime_part = static_library('runtime-part', runtime_sources, cuda_runtime_sources,
  dependencies: runtime_needs, kwargs: part_options)
# For our own programs and tests, which see the private symbols.
runtime_internals = declare_dependency(link_with: runtime_part, dependencies: runtime_needs,
  include_directories: [public_headers, private_headers])

# The installed libraries, each shared and static. The full one contains the runtime.
products = {
  'tensorsched-runtime': {
    'description': 'Loads and runs tuned tensor programs',
    'parts': [runtime_part],
    'needs': runtime_needs,
    'static_flags': ['-pthread'],
  },
}

if with_tuner
  tuner_part = static_library('tuner-part', tuner_sources, dependencies: tuner_needs,
    kwargs: part_options)
  codegen_part = static_library('codegen-part', codegen_sources, dependencies: codegen_needs,
    kwargs: part_options)
  tuner_internals = declare_dependency(link_with: tuner_part,
    dependencies: [runtime_internals] + tuner_needs)
  codegen_internals = declare_dependency(link_with: codegen_part,
    dependencies: [tuner_internals] + codegen_needs)
  products += {
    'tensorsched': {
      'description': 'Builds, tunes and runs tensor programs',
      'parts': [runtime_part, tuner_part],
      'needs': runtime_needs + tuner_needs,
      'static_flags': ['-lffi', '-lhwloc', '-ljansson', '-lprotobuf-c', '-lsqlite3', '-lxxhash',
                       '-lm', '-pthread'] + (xgboost.found() ? ['-lxgboost'] : []),
    },
  }
endif

exports = files('exports.map')
objcopy = find_program('objcopy')
shared_libraries = {}

foreach name, product : products
  shared = shared_library(name, link_whole: product['parts'], dependencies: product['needs'],
    link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
    link_depends: exports, version: meson.project_version(), install: true)
  shared_libraries += {name: shared}

  # Hidden symbols still clash with a host's in a static link. Once all references to them lie
  # inside one object, they can be made local.
  joined = custom_target(name + '-joined', input: product['parts'], output: name + '-joined.o',
    command: [cc.cmd_array(), '-r', '-o', '@OUTPUT@', '-Wl,--whole-archive', '@INPUT@'])
  sealed = custom_target(name + '-sealed', input: joined, output: name + '.o',
    command: [objcopy, '--localize-hidden', '@INPUT@', '@OUTPUT@'])
  static_library(name, sealed, install: true)

  # Plain flags: Requires.private would have even a user of the shared library install our
  # dependencies' development packages, and hwloc's would ask a static link for libudev's too.
  import('pkgconfig').generate(name: name, description: product['description'],
    libraries: ['-L${libdir}', '-l' + name], libraries_private: product['static_flags'])
endforeach

# For programs that use the library as anyone else's would.
tensorsched_runtime = declare_dependency(link_with: shared_libraries['tensorsched-runtime'],
  include_directories: public_headers)
meson.override_dependency('tensorsched-runtime', tensorsched_runtime)
if with_tuner
  tensorsched = declare_dependency(link_with: shared_libraries['tensorsched'],
    include_directories: public_headers)
endif
