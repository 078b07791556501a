# Whole models are verified on these, so they are optimised in every build type.
reference_lib = static_library(
  'reference',
  files(
    'channels.c', 'convolutions.c', 'elements.c', 'formula.c', 'image.c', 'kernels.c', 'lines.c',
    'mask.c', 'movement.c', 'products.c', 'scatter.c', 'tile.c', 'windows.c',
  ),
  include_directories: includes,
  override_options: ['optimization=3'],
  pic: true,
)
