cmocka = dependency('cmocka')
test_headers = include_directories('.')

# Each folder adds its cmocka programs: unit_tests += {'folder-name': {'sources': ..., 'needs': ...}}.
unit_tests = {}

foreach folder : ['support', 'base', 'target', 'runtime', 'ir', 'schedule', 'lower', 'codegen',
                  'measure', 'records', 'cost', 'search', 'graph', 'onnx', 'api', 'tools', 'project']
  subdir(folder)
endforeach

foreach name, unit : unit_tests
  test(name,
    executable(name, unit['sources'], include_directories: test_headers,
      dependencies: [cmocka, test_support, unit.get('needs', tuner_internals)]),
    depends: unit.get('depends', []), env: unit.get('env', {}), timeout: 600)
endforeach
