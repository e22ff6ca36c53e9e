job_program = custom_target('job-aarch64', input: ['job_main.c', 'job.c'], output: 'job-aarch64',
  depend_files: 'job.h',
  command: [find_program('aarch64-linux-gnu-gcc'), '-static', '-O1', '-D_GNU_SOURCE',
            '-I' + meson.project_source_root() / 'include', '-I' + meson.project_source_root() / 'lib',
            '-I' + meson.project_source_root() / 'test', '@INPUT@', '-o', '@OUTPUT@'])

support_sources = files(
  'buffers.c',
  'building.c',
  'cpu.c',
  'holdings.c',
  'job.c',
  'random_formula.c',
  'random_program.c',
  'seeds.c',
  'testing.c',
)
test_support = declare_dependency(dependencies: emulator,
  link_with: static_library('test-support', support_sources,
    c_args: '-DJOB_PROGRAM="@0@"'.format(job_program.full_path()),
    include_directories: test_headers, dependencies: [cmocka, emulator, tuner_internals]))
