project(
  'equivar', 'c', 'cython',
  version: '0.1.0',
  license: 'BSD-3-Clause',
  meson_version: '>=1.4',
  default_options: ['buildtype=release', 'c_std=gnu11'],
)

py = import('python').find_installation(pure: false)
package_dir = py.get_install_dir() / 'equivar'

subdir('src/core')
if not get_option('library_only')
  subdir('src/equivar')
endif
