# The scripts become one module, in this order, so each may use what the earlier ones declare.
html_assets = {
  'style': files('theme.css', 'page.css'),
  'script': files('main.js'),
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
