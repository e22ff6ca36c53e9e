protobuf_c = dependency('libprotobuf-c')
onnx_schema = custom_target('onnx-schema',
  input: 'schema.proto',
  output: ['schema.pb-c.c', 'schema.pb-c.h'],
  command: [find_program('protoc-c', native: true), '--proto_path=@CURRENT_SOURCE_DIR@',
            '--c_out=@OUTDIR@', '@INPUT@'])

tuner_needs += protobuf_c
tuner_sources += onnx_schema
tuner_sources += files(
  'constants.c',
  'elementwise.c',
  'external.c',
  'formula.c',
  'import.c',
  'import_inputs.c',
  'import_node.c',
  'indexing.c',
  'matrices.c',
  'node.c',
  'operators.c',
  'reductions.c',
  'reshapes.c',
  'transposed.c',
  'values.c',
  'windows.c',
  'wire.c',
)
