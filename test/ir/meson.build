unit_tests += {'ir-properties': {'sources': files('properties.c')}}
