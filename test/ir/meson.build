unit_tests += {'ir-properties': {'sources': files('properties.c')}}
unit_tests += {'ir-simplify': {'sources': files('simplify.c')}}
