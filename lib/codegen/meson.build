# An unversioned llvm-config comes last, since Debian's is too old.
llvm_config = find_program('llvm-config-22', 'llvm-config-21', 'llvm-config-20', 'llvm-config-19',
  'llvm-config', version: '>=19')
llvm_query = {}
foreach question : ['includedir', 'libdir', 'libs']
  answer = run_command(llvm_config, '--link-shared', '--' + question, check: true)
  llvm_query += {question: answer.stdout().strip()}
endforeach

codegen_needs += [
  declare_dependency(compile_args: ['-isystem' + llvm_query['includedir']],
    link_args: ['-L' + llvm_query['libdir'], '-Wl,-rpath,' + llvm_query['libdir']]
      + llvm_query['libs'].split()),
  dependency('threads'),
]
codegen_sources += files(
  'aarch64/aarch64.c',
  'aarch64/instructions.c',
  'codegen.c',
  'cuda/collectives.c',
  'cuda/cuda.c',
  'cuda/hopper.c',
  'llvm/abreast.c',
  'llvm/arithmetic.c',
  'llvm/convert.c',
  'llvm/disassemble.c',
  'llvm/dots.c',
  'llvm/expressions.c',
  'llvm/indexed.c',
  'llvm/intrinsics.c',
  'llvm/link.c',
  'llvm/machine.c',
  'llvm/math.c',
  'llvm/memory.c',
  'llvm/module.c',
  'llvm/scalable.c',
  'llvm/scattered.c',
  'llvm/scope.c',
  'llvm/statements.c',
  'llvm/trigonometry.c',
  'llvm/values.c',
  'x86/x86.c',
)
