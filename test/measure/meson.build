fake_compiler = executable('fake-compiler', 'fake_compiler.c',
  dependencies: [tuner_internals, serving])
measure_fixtures = declare_dependency(dependencies: tuner_internals,
  compile_args: [
    '-DHELPERS="@0@"'.format(meson.project_build_root() / 'tools'),
    '-DFAKE_COMPILER="@0@"'.format(fake_compiler.full_path()),
    '-DSCRATCH="@0@"'.format(meson.current_build_dir()),
  ])

unit_tests += {'measure-tolerance': {'sources': files('tolerance.c')}}
foreach name : ['processes', 'runner', 'measurer']
  unit_tests += {'measure-' + name: {
    'sources': files(name + '.c', 'fixtures.c'),
    'needs': measure_fixtures,
    'depends': helper_programs + [fake_compiler],
  }}
endforeach
unit_tests += {'measure-gpu': {
  'sources': files('gpu.c', 'fixtures.c') + ptx_sources,
  'needs': measure_fixtures,
  'depends': helper_programs + [fake_cuda],
}}
unit_tests += {'measure-plain-schedule': {
  'sources': files('plain_schedule.c') + differential_sources,
  'needs': codegen_internals,
}}
