# A project of its own, which tunes model.onnx as it builds, and links it in. It takes the installed
# tensorsched; to build one in subprojects/ instead, add subproject('tensorsched').
project('exported', 'c', meson_version: '>=1.0.0')

tensorsched = find_program('tensorsched')

module = custom_target(input: 'model.onnx', output: 'model.tsm',
  command: [tensorsched, 'tune', '@INPUT@', '-o', '@OUTPUT@', '--trials=0'])
net = custom_target(input: module, output: ['libnet.a', 'net.h'],
  command: [tensorsched, 'export', '@INPUT@', '--name=net', '--output-dir=@OUTDIR@'])
executable('main', 'main.c', net[1], link_with: net[0])
