cmocka = dependency('cmocka')
test_headers = include_directories('.')

# Each folder adds its cmocka programs: unit_tests += {'folder-name': {'sources': ..., 'needs': ...}}.
unit_tests = {}

foreach folder : ['support', 'base', 'target', 'runtime', 'ir', 'schedule', 'lower', 'codegen',
                  'emulator', 'measure', 'records', 'cost', 'search', 'graph', 'superopt', 'api',
                  'faults', 'tools', 'fuzz', 'project', 'formats']
  subdir(folder)
endforeach

# GNU ld takes seconds for each program that links LLVM.
quick_linker = cc.get_supported_link_arguments('-fuse-ld=lld')

fs = import('fs')
# A program's first source is its own. The others are shared, and compiled once.
shared_parts = {}

foreach name, unit : unit_tests
  settings = {'include_directories': test_headers,
              'dependencies': [cmocka, test_support, unit.get('needs', tuner_internals)]}
  own = unit['sources'][0]
  parts = []
  foreach source : unit['sources']
    if source == own
      continue
    endif
    key = fs.name(fs.parent(source)) + '-' + fs.stem(source)
    if key not in shared_parts
      shared_parts += {key: static_library(key, source, kwargs: settings)}
    endif
    parts += shared_parts[key]
  endforeach
  program = executable(name, own, link_whole: parts, link_args: quick_linker, kwargs: settings)
  test(name, program, depends: unit.get('depends', []), env: unit.get('env', {}), timeout: 600)
  # These run their kernels again on each processor of support/cpu.c.
  foreach cpu : unit.get('emulated', false) ? ['neon', 'sve128', 'sve256', 'sve512', 'cuda'] : []
    test(name + '-' + cpu, program, depends: job_program, env: {'TENSORSCHED_CPU': cpu},
      suite: cpu == 'cuda' ? 'cuda' : 'qemu', timeout: 600)
  endforeach
endforeach
