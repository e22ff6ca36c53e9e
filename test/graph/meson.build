unit_tests += {'graph-memory': {'sources': files('memory.c')}}
unit_tests += {'graph-assemble': {'sources': files('assemble.c')}}
unit_tests += {'graph-kernels': {'sources': files('kernels.c', 'plans.c')}}
unit_tests += {'graph-rewrites': {'sources': files('rewrites.c', 'plans.c')}}
unit_tests += {'graph-winograd': {'sources': files('winograd.c', 'plans.c')}}
if cbc.found()
  unit_tests += {'graph-orchestration': {'sources': files('orchestration.c', 'plans.c'),
    'depends': helper_programs}}
endif
