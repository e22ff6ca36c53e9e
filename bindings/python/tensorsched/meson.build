# The package is whole in the build tree too, where the tests and benchmarks import it.
python = import('python').find_installation(pure: false)
package_directory = python.get_install_dir() / 'tensorsched'
installed = {'install': true, 'install_dir': package_directory, 'install_tag': 'python'}

# It holds the library, so it finds the helper programs beside itself.
package_parts = [
  shared_module('_native', native_sources, name_prefix: '', name_suffix: 'abi3.so',
    include_directories: public_headers, link_with: [tuner_part, runtime_part],
    dependencies: [python.dependency(include_type: 'system')] + tuner_needs + runtime_needs,
    link_args: '-Wl,--exclude-libs,ALL', gnu_symbol_visibility: 'hidden', kwargs: installed),
]

foreach program : helper_programs + [command]
  package_parts += custom_target('python-' + program.name(), input: program,
    output: program.name(), command: [objcopy, '--strip-debug', '@INPUT@', '@OUTPUT@'],
    kwargs: installed)
endforeach

foreach name : [
  '__init__.py',
  '_arguments.py',
  '_command.py',
  '_einsum.py',
  '_formulas.py',
  '_measuring.py',
  '_modules.py',
  '_native.pyi',
  '_programs.py',
  '_progress.py',
  '_ray_proxy.py',
  '_ray_relay.py',
  '_ray_worker.py',
  '_reductions.py',
  '_searching.py',
  '_tensors.py',
  '_torch_layers.py',
  '_torch_onnx.py',
  '_torch_operators.py',
  '_torch_parts.py',
  '_tuning.py',
  'backend.py',
  'errors.py',
  'py.typed',
  'ray.py',
  'torch.py',
]
  package_parts += fs.copyfile(name, kwargs: installed)
endforeach

alias_target('python-package', package_parts)
