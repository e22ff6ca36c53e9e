cuda_runtime_sources = files(
  'cuda/enqueue.c',
  'cuda/gpu.c',
  'cuda/interface.c',
  'cuda/kernel.c',
  'cuda/library.c',
  'cuda/prepare.c',
)
runtime_sources += files(
  'executor.c',
  'format.c',
  'image.c',
  'module.c',
  'overlap.c',
  'parts.c',
  'phases.c',
  'ranges.c',
  'run.c',
  'sections.c',
  'views.c',
)
runtime_needs += dependency('threads')

# xxHash is compiled in from its header, so it adds nothing to link.
cc.has_header('xxhash.h', required: true)
