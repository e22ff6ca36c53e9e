# The stubs go into users' programs on other machines, so they take none of this build's flags.
stub_flags = [
  '-std=c11', '-O2', '-fPIC', '-fno-strict-aliasing', '-D_GNU_SOURCE', '-U_FORTIFY_SOURCE',
  '-DNDEBUG', '-DTS_VERSION="@0@"'.format(meson.project_version()), '-r', '-nostdlib',
  '-I' + meson.project_source_root() / 'include', '-I' + meson.project_source_root() / 'lib',
]
# Kernels have no landing pads, so a stub must not promise the linker any.
unguarded = {'x86_64': '-fcf-protection=none', 'aarch64': '-mbranch-protection=none'}
stub_sources = files('stub/cpu.c', 'stub/cuda.c', 'stub/stub.c')
stub_headers = files('stub/cpu.h', 'stub/cuda.h', 'stub/net.h', 'stub/payload.h', 'stub/stub.h')

native_family = host_machine.cpu_family()
foreign_family = native_family == 'x86_64' ? 'aarch64' : 'x86_64'
foreign_cc = find_program(foreign_family + '-linux-gnu-gcc', native: true,
  required: get_option('cross_export'))
# A cross compiler is often installed without a libc, to build kernels or firmware.
cross_export = get_option('cross_export').require(
  foreign_cc.found() and run_command(foreign_cc, '-E', '-include', 'pthread.h', '-include',
    'xxhash.h', '-xc', '/dev/null', check: false).returncode() == 0,
  error_message: 'the cross compiler finds no pthread.h or no xxhash.h')

toolchains = {'native': {
  'cc': cc.cmd_array() + [unguarded[native_family]],
  'objcopy': objcopy,
  'stubs': {'native': files('stub/cpu.c'), 'cuda': files('stub/cuda.c') + cuda_runtime_sources},
}}
if cross_export.allowed()
  toolchains += {'foreign': {
    'cc': [foreign_cc, unguarded[foreign_family]],
    'objcopy': find_program(foreign_family + '-linux-gnu-objcopy', native: true),
    'stubs': {'foreign': files('stub/cpu.c')},
  }}
endif

stubs = []
foreach machine, toolchain : toolchains
  compile = [toolchain['cc'], stub_flags, '@INPUT@', '-o', '@OUTPUT@']
  # The runtime's own library is rebuilt whenever one of its headers changes.
  common = custom_target(input: [runtime_sources, 'stub/payload.S', 'stub/stub.c'],
    output: machine + '-common.o', command: compile, depends: runtime_part,
    depend_files: stub_headers)
  foreach name, sources : toolchain['stubs']
    joined = custom_target(input: [common, sources], output: name + '-joined.o', command: compile)
    stubs += custom_target(input: joined, output: name + '.stub',
      command: [toolchain['objcopy'], '--wildcard', '--keep-global-symbol=net_*', '@INPUT@',
                '@OUTPUT@'])
  endforeach
endforeach

export_sources = files('archive.c', 'header.c', 'ptx.c', 'text.c') + [
  custom_target(input: 'embedded.S', output: 'embedded.o', depends: stubs,
    command: [cc.cmd_array(), '-c', '-I' + meson.current_source_dir(),
              '-I' + meson.current_build_dir(),
              cross_export.allowed() ? '-DHAVE_FOREIGN_STUB' : [], '@INPUT@', '-o', '@OUTPUT@']),
]
