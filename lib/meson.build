private_headers = include_directories('.')

# Each folder adds its files, and what they need, to one of three parts:
# the runtime, the rest of the library, or the code generator that only the compiler links.
runtime_sources = []
runtime_needs = []
tuner_sources = []
tuner_needs = [cc.find_library('m')]
codegen_sources = []
codegen_needs = []

foreach folder : ['base', 'target', 'runtime', 'ir', 'schedule', 'lower', 'codegen', 'measure',
                  'search', 'graph', 'onnx', 'api']
  subdir(folder)
endforeach

part_options = {
  'include_directories': [public_headers, private_headers],
  'gnu_symbol_visibility': 'hidden',
  'pic': true,
}
runtime_part = static_library('runtime-part', runtime_sources, dependencies: runtime_needs,
  kwargs: part_options)
tuner_part = static_library('tuner-part', tuner_sources, dependencies: tuner_needs,
  kwargs: part_options)
codegen_part = static_library('codegen-part', codegen_sources, dependencies: codegen_needs,
  kwargs: part_options)

# For our own programs and tests, which see the private symbols.
runtime_internals = declare_dependency(link_with: runtime_part, dependencies: runtime_needs,
  include_directories: [public_headers, private_headers])
tuner_internals = declare_dependency(link_with: tuner_part,
  dependencies: [runtime_internals] + tuner_needs)
codegen_internals = declare_dependency(link_with: codegen_part,
  dependencies: [tuner_internals] + codegen_needs)
