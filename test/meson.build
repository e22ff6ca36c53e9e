cmocka = dependency('cmocka')
test_headers = include_directories('.')

# Each folder adds its cmocka programs: unit_tests += {'folder-name': {'sources': ..., 'needs': ...}}.
unit_tests = {}

foreach folder : ['support', 'base', 'target', 'runtime', 'ir', 'schedule', 'lower', 'codegen',
                  'emulator', 'measure', 'records', 'cost', 'search', 'graph', 'superopt', 'onnx', 'api',
                  'tools', 'project']
  subdir(folder)
endforeach

# GNU ld takes seconds for each program that links LLVM.
quick_linker = cc.get_supported_link_arguments('-fuse-ld=lld')

foreach name, unit : unit_tests
  program = executable(name, unit['sources'], include_directories: test_headers,
    link_args: quick_linker,
    dependencies: [cmocka, test_support, unit.get('needs', tuner_internals)])
  test(name, program, depends: unit.get('depends', []), env: unit.get('env', {}), timeout: 600)
  # These run their kernels again on each processor of support/cpu.c.
  foreach cpu : unit.get('emulated', false) ? ['neon', 'sve128', 'sve256', 'sve512', 'cuda'] : []
    test(name + '-' + cpu, program, depends: job_program, env: {'TENSORSCHED_CPU': cpu},
      suite: cpu == 'cuda' ? 'cuda' : 'qemu', timeout: 600)
  endforeach
endforeach
