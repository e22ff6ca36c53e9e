# The plugin gets ONNX Runtime's functions from its host, so it needs only the headers.
directory = get_option('onnxruntime_headers')
onnxruntime = declare_dependency(
  compile_args: directory == '' ? [] : ['-isystem', meson.project_source_root() / directory])

if cc.has_header_symbol('onnxruntime_c_api.h', 'OrtNodeFusionOptions', dependencies: onnxruntime,
                        required: get_option('onnxruntime'))
  shared_module('tensorsched-onnxruntime', onnx_schema,
    files('claim.c', 'factory.c', 'graph.c', 'model.c', 'part.c', 'products.c', 'provider.c',
          'scope.c', 'settings.c'),
    dependencies: [tensorsched, onnxruntime, protobuf_c, dependency('threads')],
    gnu_symbol_visibility: 'hidden', override_options: ['b_ndebug=true'],
    install: true, install_rpath: '$ORIGIN')
endif
