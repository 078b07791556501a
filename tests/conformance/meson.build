conformance_needs = [test_dep, cpu_backend_dep, threads_dep]
conformance_lib = static_library(
  'conformance', 'cases.c', 'conformance.c', 'kernel_case.c', 'rig.c',
  dependencies: conformance_needs,
)
conformance_dep = declare_dependency(link_with: conformance_lib, dependencies: conformance_needs)

foreach name : ['reference', 'cpu']
  program = executable('test_' + name, 'test_@0@.c'.format(name), dependencies: [conformance_dep, openmp_dep])
  test(name + '_back_end', program, suite: 'cpu', timeout: 600)
endforeach
