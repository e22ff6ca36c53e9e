unit_tests += {'schedule-trace': {'sources': files('trace.c')}}
