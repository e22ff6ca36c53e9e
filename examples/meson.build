foreach name : ['matmul', 'measurer', 'network', 'strategy']
  executable(name, name + '.c', dependencies: [tensorsched, cc.find_library('m')])
endforeach
