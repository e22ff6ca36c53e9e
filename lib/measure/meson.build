fs = import('fs')

tuner_sources += files(
  'audit.c',
  'child.c',
  'compile_request.c',
  'compiler.c',
  'cover.c',
  'derive.c',
  'dispatch.c',
  'errand.c',
  'helper.c',
  'inputs.c',
  'judge.c',
  'measurer.c',
  'operands.c',
  'plain_schedule.c',
  'pool.c',
  'process.c',
  'reference.c',
  'rival.c',
  'runner.c',
  'slack.c',
  'solver.c',
  'tolerance.c',
  'trial.c',
)
tuner_needs += dependency('dl')

# Where the helper programs are looked for: from the build tree's tools/, from its other folders,
# from an installed library and command, and last, for a host linked statically, where they were
# meant to be installed.
helper_path = get_option('prefix') / helper_directory
helper_places = ['"."', '"../tools"']
foreach origin : ['libdir', 'bindir']
  if not fs.is_absolute(get_option(origin)) and not fs.is_absolute(helper_directory)
    upwards = []
    foreach part : get_option(origin).split('/')
      upwards += '..'
    endforeach
    helper_places += '"@0@"'.format('/'.join(upwards) / helper_directory)
  endif
endforeach
helper_places += '"@0@"'.format(helper_path)
cbc = dependency('cbc', version: '>=2.10', required: get_option('cbc'), include_type: 'system')
configure_file(output: 'places.h',
  configuration: {'HELPER_PLACES': ', '.join(helper_places), 'HAVE_SOLVER': cbc.found().to_int()})
