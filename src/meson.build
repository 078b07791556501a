# Each folder is a static library that links only the levels below it.

base_lib = static_library(
  'base',
  files(
    'base/arena.c', 'base/device_name.c', 'base/error.c', 'base/file.c', 'base/heap.c',
    'base/names.c', 'base/nearest.c', 'base/text.c', 'base/units.c', 'base/version.c',
    'ir/tensor.c', 'ops/support.c',
    'io/yaml.c', 'io/yaml_schema.c', 'report/json.c', 'report/text.c', 'report/yaml.c',
  ),
  include_directories: includes,
  dependencies: [m_dep, yaml_dep, jansson_dep],
)
base_dep = declare_dependency(link_with: base_lib, include_directories: includes, dependencies: [m_dep])
subdir('machine')
