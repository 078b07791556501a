conformance_needs = [test_dep, cpu_backend_dep, threads_dep]
conformance_lib = static_library(
  'conformance', 'case_data.c', 'case_list.c', 'conformance.c', 'formula_cases.c', 'formula_text.c',
  'kernel_case.c', 'kernel_facts.c', 'kernel_tests.c', 'large_cases.c', 'rig.c', 'small_cases.c',
  'training_cases.c',
  dependencies: conformance_needs,
)
conformance_dep = declare_dependency(link_with: conformance_lib, dependencies: conformance_needs)

test_reference = executable(
  'test_reference', 'test_reference.c', 'worked_examples.c',
  dependencies: [conformance_dep, core_dep],
)
test_cpu = executable('test_cpu', 'test_cpu.c', dependencies: [conformance_dep, openmp_dep])
test('reference_back_end', test_reference, suite: 'cpu', timeout: 600)
# Beside other tests, a team that spins while it waits takes several times as long.
passive = {'OMP_WAIT_POLICY': 'passive'}
test('cpu_back_end', test_cpu, env: passive, suite: 'cpu', timeout: 600)
# The loops of narrower processors. Sanitized builds leave them out, to save time.
if host_machine.cpu_family() == 'x86_64' and get_option('b_sanitize') == 'none'
  foreach set : ['AVX2', 'SSE41']
    test(
      'cpu_back_end_' + set.to_lower(), test_cpu,
      env: passive + {'ONEDNN_MAX_CPU_ISA': set, 'DNNL_MAX_CPU_ISA': set},
      suite: 'cpu',
      timeout: 600,
    )
  endforeach
endif
