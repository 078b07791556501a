layout_python = find_program('python3')
layout_env = {
  'GX_PLACER_LIBRARY': placer_library.full_path(),
  'GX_FULL_LIBRARY': full_library.full_path(),
  'PYTHONDONTWRITEBYTECODE': '1',
}
layout_libraries = [placer_library, full_library]
if is_variable('cuda_module')
  layout_env += {'GX_CUDA_MODULE': cuda_module.full_path()}
  layout_libraries += cuda_module
endif

layout_tests = {
  'levels': [files('test_levels.py')],
  'libraries': [files('test_libraries.py')],
  'headers_as_c': [files('test_headers.py'), 'c', cc.cmd_array()],
}
cxx = find_program('c++', 'g++', 'clang++', required: false)
if cxx.found()
  layout_tests += {'headers_as_cxx': [files('test_headers.py'), 'c++', cxx.full_path()]}
endif

foreach name, arguments : layout_tests
  test(
    'layout_' + name, layout_python,
    args: arguments,
    env: layout_env,
    depends: layout_libraries,
    suite: 'layout',
    timeout: 120,
  )
endforeach
