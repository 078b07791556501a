# The package holds its own library, command and CUDA module, side by side as in a build folder. So
# it needs nothing else of an installation, and a wheel is just the files with this tag.
python_tag = 'python-runtime'
python_installation = import('python').find_installation()
package_folder = python_installation.get_install_dir(pure: false) / 'gpu_exec'

install_subdir(
  'gpu_exec',
  install_dir: python_installation.get_install_dir(pure: false),
  exclude_directories: ['__pycache__', 'torch/__pycache__', 'torch/rules/__pycache__'],
  install_tag: python_tag,
)

package_library = shared_library(
  'gpuexec',
  link_whole: full_parts,
  dependencies: full_needs,
  soversion: 0,
  install: true,
  install_dir: package_folder,
  install_tag: python_tag,
)

executable(
  'gpu-exec',
  objects: gpu_exec.extract_all_objects(recursive: false),
  link_with: package_library,
  install: true,
  install_dir: package_folder,
  install_rpath: '$ORIGIN',
  install_tag: python_tag,
)

if is_variable('cuda_module')
  shared_module(
    'gpuexec-cuda',
    objects: cuda_module.extract_all_objects(recursive: false),
    dependencies: cuda_module_deps,
    link_args: cuda_module_link_args,
    link_depends: cuda_module_map,
    install: true,
    install_dir: package_folder,
    install_rpath: ':'.join(cuda_library_dirs),
    install_tag: python_tag,
  )
endif
