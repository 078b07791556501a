driver_lib = static_library(
  'driver',
  files(
    'checkpoint.c', 'outputs.c', 'scale.c', 'seats.c',
    'bind.c', 'calibrate.c', 'compare.c', 'copies.c', 'discover.c', 'disturbance.c', 'feed.c',
    'gauge.c', 'host.c', 'import.c', 'lab.c', 'loading.c', 'measure.c', 'op_timings.c', 'probe.c', 'rates.c', 'recognize.c',
    'reference.c', 'run.c', 'samples.c', 'stand_ins.c', 'timing.c', 'trial.c', 'window.c',
  ),
  dependencies: hwloc_dep,
  include_directories: includes,
)
driver_dep = declare_dependency(link_with: driver_lib, dependencies: [runtime_dep, placer_dep])
