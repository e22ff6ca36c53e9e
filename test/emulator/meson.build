foreach name : ['collectives', 'driver', 'faults', 'instructions']
  unit_tests += {'emulator-' + name: {'sources': files(name + '.c', 'snippets.c')}}
endforeach
