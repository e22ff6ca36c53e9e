unit_tests += {'api-tune': with_helpers + {'sources': files('tune.c') + rig}}
