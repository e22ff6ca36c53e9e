unit_tests += {'api-tune': with_helpers + {'sources': files('tune.c') + rig}}
foreach name : ['builder', 'builder_errors', 'contraction', 'program']
  unit_tests += {'api-' + name.replace('_', '-'): {'sources': files(name + '.c')}}
endforeach
