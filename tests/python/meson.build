# The package is imported from the source folder, and loads the build folder's library. A sanitized
# library cannot be loaded into a Python that is not.
python_env = {
  'PYTHONPATH': meson.project_source_root() / 'src/python',
  'GPU_EXEC_LIBRARY': full_library.full_path(),
  'XDG_CACHE_HOME': meson.current_build_dir() / 'cache',
  'GX_CC': ' '.join(cc.cmd_array()),
  'PYTHONDONTWRITEBYTECODE': '1',
}

if get_option('b_sanitize') == 'none' and 'numpy' in python_with
  foreach name : ['bindings', 'placing', 'running', 'results', 'interrupts']
    test(
      'python_' + name, find_program(python_with['numpy']),
      args: files('test_@0@.py'.format(name)),
      env: python_env,
      depends: [full_library, gpu_exec],
      suite: 'python',
      timeout: 600,
    )
  endforeach
  test(
    'pytorch', find_program(python_with['numpy']),
    args: files('../pytorch/test_pytorch.py'),
    env: python_env,
    depends: [full_library, gpu_exec],
    suite: 'python',
    timeout: 600,
  )
endif
