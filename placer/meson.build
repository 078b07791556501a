placer_lib = static_library(
  'placer',
  files(
    'assumptions.c', 'bounds.c', 'budget.c', 'collectives.c', 'cost.c', 'critical_path.c', 'explain.c', 'issue.c',
    'lags.c', 'memory_bounds.c', 'node_times.c', 'pipeline.c', 'place.c', 'predict.c', 'problem.c',
    'programs.c', 'proposal.c', 'search.c', 'sharing.c', 'simulate.c', 'trial.c', 'unroll.c',
    'ensemble/attempt.c', 'ensemble/checks.c', 'ensemble/choose.c', 'ensemble/conclude.c',
    'ensemble/order.c', 'ensemble/request.c', 'ensemble/stages.c', 'ensemble/summary.c',
    'ensemble/survey.c', 'ensemble/teams.c', 'ensemble/tune.c',
    'model/estimate.c', 'model/footprint.c', 'model/layout.c', 'model/loads.c', 'model/model.c',
    'model/network.c', 'model/traits.c', 'model/windows.c',
    'policies/auto.c', 'policies/fill.c', 'policies/first.c', 'policies/heft.c',
    'policies/registry.c', 'policies/round_robin.c', 'policies/single.c',
    'scale/anchors.c', 'scale/fit.c', 'scale/limits.c', 'scale/remedies.c', 'scale/scale.c',
    'scale/totals.c', 'scale/uplink.c',
    'search/anneal.c', 'search/balance.c', 'search/beam.c', 'search/beam_links.c',
    'search/beam_steps.c', 'search/deadline.c', 'search/exact.c', 'search/exact_loads.c',
    'search/latency.c', 'search/moves.c', 'search/pace.c', 'search/portfolio.c', 'search/slices.c',
    'search/throughput.c', 'search/ties.c',
  ),
  include_directories: includes,
  dependencies: core_needs,
)
placer_dep = declare_dependency(link_with: placer_lib, dependencies: core_dep)
