unit_tests += {'superopt-verify': {'sources': files('verify.c')}}
