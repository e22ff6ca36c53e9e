foreach name : ['operations', 'math', 'memory', 'statements', 'images']
  unit_tests += {'codegen-' + name: {
    'sources': files(name + '.c', 'kernels.c'),
    'needs': codegen_internals,
    'emulated': name in ['operations', 'math', 'memory'],
  }}
endforeach
