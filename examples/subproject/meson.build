# A project of its own, which takes the installed runtime, or else builds subprojects/tensorsched.
project('host', 'c', meson_version: '>=1.0.0')

runtime = dependency('tensorsched-runtime', fallback: 'tensorsched',
  default_options: ['tuner=false'])
executable('zeros', 'zeros.c', dependencies: runtime)
