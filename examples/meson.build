foreach name : ['intrinsic', 'matmul', 'measurer', 'network', 'schedule', 'strategy',
    'tensor_cores']
  executable(name, name + '.c', dependencies: [tensorsched, cc.find_library('m')])
endforeach
executable('zeros', 'subproject/zeros.c', dependencies: tensorsched_runtime)

# It links nothing: the command that loads it has the library's functions.
shared_module('plugin', 'plugin.c', name_prefix: '', include_directories: public_headers)
