unit_tests += {'api-schedule': with_helpers + {
  'sources': files('schedule.c') + rig,
  'depends': [with_helpers['depends'], fake_cuda],
}}
unit_tests += {'api-tune': with_helpers + {'sources': files('tune.c') + rig}}
unit_tests += {'api-sizes': with_helpers + {'sources': files('sizes.c') + rig}}
foreach name : ['builder', 'builder_errors', 'contraction', 'extensions', 'program']
  unit_tests += {'api-' + name.replace('_', '-'): {'sources': files(name + '.c')}}
endforeach
unit_tests += {'api-foreign': with_helpers + {'sources': files('foreign.c')}}
