cc = meson.get_compiler('c')
system_libraries = [dependency('threads'), cc.find_library('m', required: false)]
python_headers = py.dependency().partial_dependency(compile_args: true, includes: true)
core_includes = include_directories('.', 'runtime')

# Kernel modules, each with the accumulator types that it is compiled for.
kernels = {
  'rows': ['f32', 'f64'],
  'window': ['f32', 'f64'],
  'window_sums': ['f32', 'f64'],
  'patch_statistic': ['f32', 'f64'],
  'tail_maps': ['f32', 'f64'],
  'mahalanobis': ['f32', 'f64'],
  'moments': ['f64'],
  'transforms': ['f32', 'f64'],
  'spectra': ['f32'],
  'pair_cells': ['f32'],
  'pair_parts': ['f32'],
  'modes': ['f32'],
  'mode_parts': ['f32'],
  'scores': ['f32'],
  'null_law': ['f64'],
  'pyramids': ['f32'],
  'flow_start': ['f32'],
  'flow_search': ['f32'],
  'flow_refine': ['f32'],
  'flow_errors': ['f32'],
  'flow_output': ['f32'],
  'gradient_sums': ['f32', 'f64'],
  'warps': ['f32', 'f64'],
  'corners': ['f32'],
  'tracks': ['f32'],
  'patch_search': ['f64'],
  'patch_convolution': ['f64'],
  'triangulation': ['f32', 'f64'],
  'bins': ['f32', 'f64'],
  'counts': ['f32', 'f64'],
  'sliding_histogram': ['f32', 'f64'],
  'bin_planes': ['f32', 'f64'],
  'divergences': ['f32', 'f64'],
  'conics': ['f64'],
  'fusion': ['f32', 'f64'],
}
pipelines = [
  'checks', 'linalg', 'robust', 'sums', 'p_values', 'patches', 'gaussian',
  'levels', 'splines', 'noise_spectrum', 'noise', 'stabilize',
  'cell_weights', 'tone_curve', 'light_field', 'lighting', 'pair_noise', 'pair_fit',
  'samples', 'scoring', 'change', 'background', 'video', 'bitmaps', 'blobs', 'foreground',
  'pyramid', 'flow_frames', 'flow_solver', 'flow', 'lucas_kanade', 'warp',
  'peaks', 'tracking', 'matching', 'depth', 'fuse',
  'binning', 'histograms', 'information', 'histogram_maps', 'distances', 'histogram_test',
  'conic_starts', 'curve_fits',
]

cpu_paths = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  avx2 = ['-mavx2', '-mfma']
  avx512 = ['-mavx512f', '-mavx512vl', '-mavx512bw', '-mavx512dq', '-mprefer-vector-width=512']
  cpu_paths += {'avx2': avx2, 'avx512': avx2 + avx512}
endif

cython = [
  find_program('cython'), '-3', '--fast-fail', '--depfile',
  '-X', 'cdivision=True,cpow=True,boundscheck=False,wraparound=False',
  '-I', meson.current_source_dir(),
]
generated_args = cc.get_supported_arguments(
  '-fno-math-errno', '-fno-trapping-math', '-fno-strict-aliasing', '-ffp-contract=fast',
  # Unroll loops over a constant number of channels, but not those that only an array bounds.
  '--param=max-completely-peeled-insns=1500', '-fno-aggressive-loop-optimizations',
  '-Wno-maybe-uninitialized', '-Wno-unused-function', '-Wno-unused-variable', '-Wno-psabi',
) + [
  # A static module initialiser is dead code, and takes every use of Python with it.
  '-DPyMODINIT_FUNC=static PyObject *',
  # Kernels count on constant arguments reaching the loops of their inline helpers.
  '-DCYTHON_INLINE=inline __attribute__((always_inline))',
]

units = {}
foreach folder, names : {'kernels': kernels.keys(), 'pipelines': pipelines}
  foreach name : names
    # Under a name of its own, a module sees its .pxd as the plain C header that it is.
    units += {name: custom_target(
      input: folder / name + '.pyx',
      output: name + '.c',
      depfile: name + '.c.dep',
      command: cython + ['--module-name', name + '_unit', '@INPUT@', '-o', '@OUTPUT@'],
    )}
  endforeach
endforeach

parts = []
foreach path, path_args : cpu_paths
  foreach precision : ['f32', 'f64']
    variant = precision + '_' + path
    sources = []
    args = ['-DEQV_VARIANT=' + variant, '-DEQV_SINGLE=@0@'.format(precision == 'f32' ? 1 : 0)]
    foreach name, precisions : kernels
      if precision in precisions
        sources += units[name]
        args += '-D__pyx_module_is_main_@0@_unit=eqv_unused_@0@_@1@'.format(name, variant)
      endif
    endforeach
    parts += static_library(
      'kernels_' + variant, sources,
      c_args: generated_args + path_args + args,
      include_directories: core_includes,
      dependencies: python_headers,
      gnu_symbol_visibility: 'hidden',
    )
  endforeach
endforeach

sources = []
foreach name : pipelines
  sources += units[name]
endforeach
parts += static_library(
  'pipelines', sources,
  c_args: generated_args + ['-DEQV_VARIANT=f64_baseline', '-DEQV_SINGLE=0'],
  include_directories: core_includes,
  dependencies: python_headers,
  gnu_symbol_visibility: 'hidden',
)
parts += static_library(
  'runtime',
  files('runtime/arena.c', 'runtime/context.c', 'runtime/cpu.c', 'runtime/pool.c', 'runtime/workers.c'),
  c_args: ['-Wall', '-Wextra', '-D_GNU_SOURCE', '-DEQV_VERSION_TEXT="@0@"'.format(meson.project_version())],
  include_directories: core_includes,
  dependencies: system_libraries,
  gnu_symbol_visibility: 'hidden',
)

core = declare_dependency(
  link_whole: parts,
  include_directories: include_directories('.'),
  dependencies: system_libraries,
)

# The pool's threads outlive dlclose, hence nodelete.
shared = {
  'dependencies': core,
  'link_args': cc.get_supported_link_arguments('-Wl,-z,nodelete'),
  'install': true,
}
if get_option('library_only')
  import('pkgconfig').generate(
    name: 'equivar',
    description: 'Image measurements with error bars that hold',
    libraries: ['-L${libdir}', '-lequivar'],
  )
  shared_library('equivar', soversion: 0, kwargs: shared)
  install_headers('equivar.h')
else
  # No soversion: wheels drop symlinks.
  shared_library('equivar', install_dir: package_dir / 'lib', kwargs: shared)
  install_data('equivar.h', install_dir: package_dir / 'include')
  install_data('capi.pxd', install_dir: package_dir)
  configure_file(
    input: 'equivar.pc.in',
    output: 'equivar.pc',
    configuration: {'version': meson.project_version()},
    install_dir: package_dir / 'lib' / 'pkgconfig',
    install_tag: 'devel',
  )
endif
