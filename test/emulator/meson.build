foreach name : ['collectives', 'driver', 'faults', 'instructions']
  unit_tests += {'emulator-' + name: {
    'sources': files(name + '.c', 'snippets.c'),
    'needs': [emulator, tuner_internals],
  }}
endforeach
