subdir('emulator')

# The helper programs, which the library starts. The runner needs only the runtime.
serving = declare_dependency(include_directories: include_directories('.'),
  link_with: static_library('serve', 'serve/serve.c', dependencies: runtime_internals))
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
  'runner/trial.c',
)
helper_programs = [
  executable('tensorsched-runner', runner_sources, with_tuner ? [] : shared_with_runner,
    objects: with_tuner ? tuner_part.extract_objects(shared_with_runner) : [],
    dependencies: [runtime_internals, serving, hwloc, emulator],
    install: true, install_dir: helper_directory),
]
if not with_tuner
  subdir_done()
endif

helper_programs += executable('tensorsched-compiler', 'compiler/main.c',
  dependencies: [codegen_internals, serving], install: true, install_dir: helper_directory)
if cbc.found()
  helper_programs += executable('tensorsched-solver', 'solver/landmarks.c', 'solver/main.c',
    dependencies: [tuner_internals, serving, cbc], install: true, install_dir: helper_directory)
endif

# Whatever tunes needs them, even if only that target is asked for.
helpers_built = custom_target(output: 'helpers.stamp', depends: helper_programs,
  command: ['touch', '@OUTPUT@'])

subdir('command')
subdir('export')
# It exports all of the public interface and nothing else, for plugins to bind to.
command = executable('tensorsched', command_sources, export_sources, dependencies: tuner_internals,
  link_whole: [runtime_part, tuner_part], export_dynamic: true, gnu_symbol_visibility: 'hidden',
  link_depends: helpers_built, install: true)

if meson.can_run_host_binaries()
  custom_target(input: 'command/tensorsched.1.in', output: 'tensorsched.1', capture: true,
    command: [find_program('command/manual.py'), command, '@INPUT@'],
    install: true, install_dir: get_option('mandir') / 'man1', install_tag: 'man')
endif

# For a project that has this one as a subproject.
meson.override_find_program('tensorsched', command)
meson.override_dependency('tensorsched',
  declare_dependency(dependencies: tensorsched, sources: helpers_built))
