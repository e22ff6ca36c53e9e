unit_tests += {'graph-memory': {'sources': files('memory.c')}}
unit_tests += {'graph-assemble': {'sources': files('assemble.c')}}
