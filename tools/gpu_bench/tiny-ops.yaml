# A chain of ops so small that its time is all dispatch.
version: 1
name: tiny-ops
params: {pairs: 500}
nodes:
  - {name: x, op: input, shape: [4, 8]}
  - {name: w, op: weight, shape: [8, 8]}
  - name: pair
    repeat: pairs
    inputs: x
    nodes:
      - {name: product, op: matmul, inputs: [in, w]}
      - {name: shares, op: softmax, inputs: product}
outputs: [pair]
