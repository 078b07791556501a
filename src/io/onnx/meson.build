onnx_messages = custom_target(
  'onnx-messages',
  input: 'onnx.proto',
  output: ['onnx.pb-c.c', 'onnx.pb-c.h'],
  command: [
    find_program('protoc-c', 'protoc'),
    '--proto_path=' + meson.current_source_dir(), '--c_out=@OUTDIR@', 'onnx.proto',
  ],
)

onnx_sources = [
  onnx_messages,
  files(
    'attributes.c', 'dynamo.c', 'dynamo_metadata.c', 'functions.c', 'inputs.c', 'lacking.c',
    'model.c', 'names.c', 'nodes.c', 'parameters.c', 'tensors.c', 'torchscript.c', 'wire.c',
  ),
]
