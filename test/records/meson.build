unit_tests += {'records-records': {'sources': files('records.c')}}
