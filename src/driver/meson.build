driver_lib = static_library(
  'driver',
  files('bind.c', 'compare.c', 'discover.c', 'feed.c', 'measure.c', 'reference.c', 'run.c'),
  include_directories: includes,
)
driver_dep = declare_dependency(link_with: driver_lib, dependencies: [runtime_dep, placer_dep])
