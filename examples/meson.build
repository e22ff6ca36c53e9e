foreach name : ['intrinsic', 'matmul', 'measurer', 'network', 'schedule', 'strategy']
  executable(name, name + '.c', dependencies: [tensorsched, cc.find_library('m')])
endforeach

# It links nothing: the command that loads it has the library's functions.
example_plugin_source = files('plugin.c')
shared_module('plugin', example_plugin_source, name_prefix: '', include_directories: public_headers)
