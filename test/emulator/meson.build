foreach name : ['collectives', 'driver', 'faults', 'hopper', 'instructions']
  unit_tests += {'emulator-' + name: {'sources': files(name + '.c', 'snippets.c')}}
endforeach
