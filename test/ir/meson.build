foreach name : ['interpret', 'properties', 'scalar', 'simplify', 'validate']
  unit_tests += {'ir-' + name: {'sources': files(name + '.c')}}
endforeach

# A locale with a decimal comma, which the machine itself need not have.
comma_locale = custom_target('comma-locale', output: 'comma',
  command: [find_program('localedef'), '-i', 'de_DE', '-f', 'ISO-8859-1', '@OUTPUT@'])
with_comma_locale = {'depends': comma_locale, 'env': {'LOCPATH': meson.current_build_dir()}}
unit_tests += {'ir-print': with_comma_locale + {'sources': files('print.c')}}
