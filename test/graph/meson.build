unit_tests += {'graph-memory': {'sources': files('memory.c')}}
