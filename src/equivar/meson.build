binding = custom_target(
  input: '_bindings/_equivar.pyx',
  output: '_equivar.c',
  depfile: '_equivar.c.dep',
  command: [
    find_program('cython'), '-3', '--fast-fail', '--depfile', '--module-name', 'equivar._equivar',
    '-I', meson.project_source_root() / 'src/core', '@INPUT@', '-o', '@OUTPUT@',
  ],
)
py.extension_module('_equivar', binding, dependencies: core, install: true, subdir: 'equivar')

install_subdir(
  '.',
  install_dir: package_dir,
  install_tag: 'python-runtime',
  exclude_files: ['meson.build'],
  exclude_directories: ['_bindings', '__pycache__', 'cli/__pycache__', 'dask/__pycache__'],
)
