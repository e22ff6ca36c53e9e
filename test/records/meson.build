unit_tests += {'records-records': with_comma_locale + {'sources': files('records.c')}}
