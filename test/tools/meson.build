shared_module('meddler', 'meddler.c', name_prefix: '', include_directories: public_headers)

# Compiling is the test: elsewhere these are built without the project's warnings.
static_library('export-sources', stub_sources, 'exported_host.c', '../../examples/export/main.c',
  include_directories: '../../tools/export/stub', dependencies: runtime_internals)
