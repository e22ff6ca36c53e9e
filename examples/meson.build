foreach name : ['intrinsic', 'matmul', 'measurer', 'network', 'schedule', 'strategy']
  executable(name, name + '.c', dependencies: [tensorsched, cc.find_library('m')])
endforeach
