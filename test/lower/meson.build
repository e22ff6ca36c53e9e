differential_sources = files('differential.c', 'random_schedule.c')
foreach name : ['gpu', 'hopper', 'intrinsics', 'operators', 'random']
  unit_tests += {'lower-' + name: {
    'sources': files(name + '.c') + differential_sources,
    'needs': codegen_internals,
    'emulated': name in ['operators', 'random'],
  }}
endforeach
