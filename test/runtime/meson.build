failing_allocations = declare_dependency(dependencies: runtime_internals,
  link_args: ['-Wl,--wrap=calloc', '-Wl,--wrap=posix_memalign'])

unit_tests += {
  'runtime-format': {'sources': files('format.c', 'sample.c'), 'needs': runtime_internals},
  'runtime-module': {'sources': files('module.c', 'sample.c'), 'needs': failing_allocations},
  'runtime-phases': {'sources': files('phases.c', 'sample.c'), 'needs': runtime_internals},
}
unit_tests += {'runtime-executor': {'sources': files('executor.c'), 'needs': runtime_internals}}

ptx_sources = files('ptx.c')
fake_cuda = shared_library('cuda', 'fake_cuda.c', soversion: 1, include_directories: test_headers,
  dependencies: emulator)
shared_library('cuda-11', 'fake_cuda.c', c_args: '-DONLY_CUDA_11',
  include_directories: test_headers, dependencies: emulator)
unit_tests += {'runtime-cuda': {
  'sources': files('cuda.c') + ptx_sources,
  'needs': declare_dependency(link_with: fake_cuda, dependencies: runtime_internals),
}}
# Compiling is the test.
cuda_headers = ['-isystem', '/usr/local/cuda/include']
if cc.has_header('cuda.h', args: cuda_headers)
  static_library('cuda-header', 'cuda_header.c', c_args: cuda_headers,
    dependencies: runtime_internals)
endif
