test_support_lib = static_library(
  'test_support', 'support/test.c',
  dependencies: [base_dep, check_dep],
)
test_dep = declare_dependency(
  link_with: test_support_lib,
  include_directories: include_directories('.'),
  dependencies: [base_dep, check_dep],
)

subdir('machine')
if is_variable('cuda_module')
  subdir('cuda_double')
endif
subdir('conformance')
if is_variable('cuda_module')
  subdir('cuda')
endif
