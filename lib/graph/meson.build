tuner_sources += files(
  'choose_layouts.c',
  'draft.c',
  'drop_unused.c',
  'fold_constants.c',
  'fold_scales.c',
  'fuse.c',
  'inline_views.c',
  'links.c',
  'plan.c',
  'simplify_indices.c',
  'weighted_sum.c',
)
