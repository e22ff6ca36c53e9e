unit_tests += {'target-target': {'sources': files('target.c')}}
