harness_sources = files(
  'harness.c',
  'module.c',
  'mutate.c',
  'npy.c',
  'onnx.c',
  'protobuf.c',
  'protocol.c',
  'target.c',
  'trace.c',
  '../lower/random_schedule.c',
  '../runtime/sample.c',
  '../superopt/formulas.c',
)
harness_needs = declare_dependency(dependencies: tuner_internals,
  link_with: static_library('npy', objects: command.extract_objects(npy_sources)))
unit_tests += {
  'fuzz-limits': {'sources': files('limits.c', '../runtime/sample.c')},
  'fuzz-seeded': {'sources': files('seeded.c') + harness_sources, 'needs': harness_needs},
}

# Only tools/fuzz asks for it, in a build with clang.
executable('fuzzer', 'libfuzzer.c', harness_sources, include_directories: test_headers,
  dependencies: [cmocka, test_support, harness_needs], build_by_default: false,
  link_args: ['-fsanitize=fuzzer', '-Wl,--wrap=arena_alloc', '-Wl,--wrap=arena_copy'])
