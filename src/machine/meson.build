machine_sources = files(
  'assumptions.c', 'builder.c', 'catalogue.c', 'machine.c', 'routes.c',
  '../io/hwloc.c', '../io/hwloc_cpus.c', '../io/hwloc_gpus.c',
  '../io/machine_devices.c', '../io/machine_links.c', '../io/machine_yaml.c',
  '../report/machine.c', '../report/machine_text.c', '../report/machine_yaml.c',
)
machine_lib = static_library(
  'machine', machine_sources,
  dependencies: [base_dep, hwloc_dep, jansson_dep],
)
machine_dep = declare_dependency(link_with: machine_lib, dependencies: [base_dep, jansson_dep])
