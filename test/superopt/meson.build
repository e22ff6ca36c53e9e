unit_tests += {
  'superopt-discover': {'sources': files('discover.c', 'formulas.c'), 'depends': helper_programs},
  'superopt-forms': {
    'sources': files('forms.c', 'formulas.c') + differential_sources,
    'needs': codegen_internals,
    'emulated': true,
  },
  'superopt-verify': {'sources': files('verify.c')},
}
