tuner_sources += files(
  'assemble.c',
  'choose_layouts.c',
  'draft.c',
  'fold_constants.c',
  'fold_scales.c',
  'fuse.c',
  'inline_views.c',
  'links.c',
  'memory.c',
  'plan.c',
  'simplify_indices.c',
  'weighted_sum.c',
)
