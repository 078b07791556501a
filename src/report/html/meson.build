# The scripts become one module, in this order, and so share their names.
# They and the styles are formatted by `prettier --print-width 100 --single-quote`.
html_assets = {
  'style': files('theme.css', 'page.css', 'charts.css'),
  'script': files(
    'dom.js', 'numbers.js', 'data.js', 'theme.js', 'tooltip.js', 'canvas.js',
    'time_scale.js', 'lanes.js', 'bars.js', 'timeline.js', 'timelines.js',
    'summary.js', 'devices.js',
    'machine_layout.js', 'machine.js', 'memory.js', 'graph_layout.js', 'graph.js',
    'line_chart.js', 'scaling.js', 'main.js',
  ),
}

html_sources = [files('frame.c', 'pages.c', 'plan_data.c', 'save.c', 'subject_data.c')]
foreach name, inputs : html_assets
  html_sources += custom_target(
    'html_' + name,
    input: inputs,
    output: name + '.c',
    command: [find_program('embed.sh'), 'gx_html_' + name, '@INPUT@'],
    capture: true,
  )
endforeach
