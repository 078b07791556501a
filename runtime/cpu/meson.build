cpu_backend_lib = static_library(
  'cpu_backend', 'device.c', 'reference.c',
  dependencies: [base_dep],
  override_options: ['optimization=3'],
  pic: true,
)
cpu_backend_dep = declare_dependency(link_with: cpu_backend_lib, dependencies: [base_dep])
