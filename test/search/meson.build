unit_tests += {
  'search-scheduler': {'sources': files('scheduler.c')},
  'search-statistics': {'sources': files('statistics.c')},
  'search-strategies': {'sources': files('strategies.c')},
  'search-templates': {'sources': files('templates.c')},
}

# These go through ts_tune, with the real helper programs.
rig = files('rig.c')
with_helpers = {
  'depends': helper_programs,
  'env': {'TENSORSCHED_HELPERS': meson.project_build_root() / 'tools'},
}
spoilable_compiler = declare_dependency(dependencies: tuner_internals,
  link_args: '-Wl,--wrap=compile_all')
older_cpu = declare_dependency(dependencies: tuner_internals,
  link_args: '-Wl,--wrap=target_check_host')
unit_tests += {
  'search-composition': with_helpers + {'sources': files('composition.c') + rig},
  'search-foreign': with_helpers + {'sources': files('foreign.c') + rig, 'needs': older_cpu},
  'search-guidance': with_helpers + {'sources': files('guidance.c') + rig},
  'search-resume': with_helpers + {'sources': files('resume.c') + rig},
  'search-rounds': with_helpers + {'sources': files('rounds.c') + rig},
  'search-starts': with_helpers + {'sources': files('starts.c') + rig, 'needs': spoilable_compiler},
  'search-winners': with_helpers + {'sources': files('winners.c') + rig},
}
