support_sources = files(
  'testing.c',
)
test_support = declare_dependency(link_with: static_library('test-support', support_sources,
  include_directories: test_headers, dependencies: [cmocka, tuner_internals]))
