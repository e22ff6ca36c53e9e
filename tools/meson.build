subdir('emulator')

# The helper programs, which the library starts. The runner needs only the runtime.
serving = declare_dependency(sources: files('serve/serve.c'),
  include_directories: include_directories('.'), dependencies: dependency('threads'))
runner_sources = files(
  'runner/caches.c',
  'runner/crowd.c',
  'runner/execute.c',
  'runner/faults.c',
  'runner/gpu/sample.c',
  'runner/gpu/station.c',
  'runner/gpu/stopwatch.c',
  'runner/gpu/trial.c',
  'runner/gpu/whole.c',
  'runner/lengths.c',
  'runner/main.c',
  'runner/profile.c',
  'runner/sample.c',
  'runner/store.c',
  'runner/threads.c',
)
helper_programs = [
  executable('tensorsched-runner', runner_sources, shared_with_runner,
    dependencies: [runtime_internals, serving, hwloc, emulator],
    install: true, install_dir: helper_directory),
]
if not with_tuner
  subdir_done()
endif

helper_programs += executable('tensorsched-compiler', 'compiler/main.c',
  dependencies: [codegen_internals, serving], install: true, install_dir: helper_directory)
if cbc.found()
  helper_programs += executable('tensorsched-solver', 'solver/main.c',
    dependencies: [tuner_internals, serving, cbc], install: true, install_dir: helper_directory)
endif

subdir('command')
subdir('export')
# It exports all of the public interface and nothing else, for plugins to bind to.
executable('tensorsched', command_sources, export_sources, dependencies: tuner_internals,
  link_whole: [runtime_part, tuner_part], export_dynamic: true, gnu_symbol_visibility: 'hidden',
  install: true)
