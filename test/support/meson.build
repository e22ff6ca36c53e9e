support_sources = files(
  'buffers.c',
  'building.c',
  'random_formula.c',
  'random_program.c',
  'testing.c',
)
test_support = declare_dependency(link_with: static_library('test-support', support_sources,
  include_directories: test_headers, dependencies: [cmocka, tuner_internals]))
