"""Models that PyTorch's exporters merged or folded train like the same models written out plainly.

The exports are built here, with the names and the metadata that the exporters leave.
"""

import unittest

import numpy as np
from onnx import StringStringEntryProto, TensorProto, helper
from onnx_builder import float_tensor
from training import CHECKPOINT, TrainingTest, weights_of

RANDOM = np.random.default_rng(0)
TABLE, SQUARE = RANDOM.standard_normal((7, 4)), RANDOM.standard_normal((4, 4))
ONES, ZEROS, SHIFT = np.ones(4), np.zeros(4), RANDOM.standard_normal(4)
DATA = {"x": RANDOM.integers(7, size=6), "labels": RANDOM.integers(7, size=6)}
PARAMETERS = {"e.weight": TABLE, "n.weight": ONES, "n.bias": ZEROS}
TORCHSCRIPT_RECIPE = "TrainingMode.TRAINING and do_constant_folding=False"


def annotate(message, key, value):
    """Adds to its metadata_props, which older releases of onnx keep only as an unknown field."""
    number = {"NodeProto": 9, "GraphProto": 16, "ValueInfoProto": 4}[type(message).__name__]
    entry = StringStringEntryProto(key=key, value=value).SerializeToString()
    message.MergeFromString(two_byte_varint(number << 3 | 2) + two_byte_varint(len(entry)) + entry)


def two_byte_varint(number):
    return bytes([number & 0x7F | 0x80, number >> 7])


def step(op, inputs, output, name="", call=None, rule=None, **attributes):
    """`call` is an ATen operator and its arguments, as the dynamo exporter records them."""
    node = helper.make_node(op, inputs.split(), [output], name, **attributes)
    if call:
        target, *arguments = call.split()
        listed = ", ".join(f"%{argument}" for argument in arguments)
        annotate(
            node,
            "pkg.torch.onnx.fx_node",
            f"%{target} : [num_users=1] = call_function[target=torch.ops.aten.{target}"
            f".default](args = ({listed}), kwargs = {{}})",
        )
    if rule:
        annotate(node, "pkg.onnxscript.rewriter.rule_name", rule)
    return node


def merged(original, name):
    return step("Identity", original, name, f"Identity_{name}")


def plain_steps(head, second_call="a.T"):
    return [
        step("Gather", "e.weight x", "h0"),
        step("LayerNormalization", "h0 n.weight n.bias", "h1"),
        step("MatMul", "h1 a.T", "h2", "/a/MatMul"),
        step("MatMul", f"h2 {second_call}", "h3", "/a_1/MatMul"),
        step("LayerNormalization", "h3 m.weight m.bias", "h4"),
        step("MatMul", "h4 b.T", "h5", "/b/MatMul"),
        step("MatMul", f"h5 {head}", "y", "/l/MatMul"),
    ]


class TorchExports(TrainingTest):
    kind = "cpu"

    def write(self, name, steps, weights, producer="pytorch", members=(), folded=None):
        graph = helper.make_graph(
            steps,
            name,
            [helper.make_tensor_value_info("x", TensorProto.INT64, [6])],
            [helper.make_empty_tensor_value_info("y")],
            [float_tensor(weight, array) for weight, array in weights.items()],
        )
        lines = [
            f"{member}: {'PARAMETER' if member[0] == 'p' else 'BUFFER'} "
            f"target='{member[2:].replace('_', '.')}'"
            for member in members
        ]
        if lines:
            key = "pkg.torch.export.ExportedProgram.graph_signature"
            annotate(graph, key, "\n".join(["", "# inputs", *lines]))
        for value, origins in (folded or {}).items():
            info = graph.value_info.add(name=value)
            annotate(info, "pkg.onnxscript.optimizer.folded_from", repr(origins))
        opsets = [helper.make_opsetid("", 17)]
        model = helper.make_model(graph, opset_imports=opsets, producer_name=producer)
        (self.folder / name).write_bytes(model.SerializeToString())
        return name

    def fit(self, model, *words, steps=3, **settings):
        training = ("--loss", "cross-entropy", "--optimizer", "momentum", *self.alone())
        return self.train(model, *self.inputs(DATA), *training, *words, steps=steps, **settings)

    def infer(self, model, *words):
        words = (*self.inputs({"x": DATA["x"]}), *self.alone()[:2], "--steps", 1, *words)
        self.json("run", model, *words, "--output-dir", "out")
        return np.load(self.folder / "out" / "y.npy")

    def assert_noted(self, result, *parts):
        notes = result["assumptions"]
        self.assertTrue(any(all(part in note for part in parts) for note in notes), notes)

    def assert_same_losses(self, actual, expected):
        np.testing.assert_allclose(actual[0]["losses"], expected[0]["losses"], rtol=1e-5)

    def plain(self):
        """Two equal norms, a layer called twice, its clone, and a head tied to the embedding."""
        weights = {**PARAMETERS, "m.weight": ONES, "m.bias": ZEROS, "a.T": SQUARE, "b.T": SQUARE}
        steps = [step("Transpose", "e.weight", "e.T"), *plain_steps("e.T")]
        return self.write("plain.onnx", steps, weights, producer="")

    def torchscript(self, producer="pytorch"):
        names = {"a.T": "onnx::MatMul_1", "b.T": "onnx::MatMul_3"}
        steps = plain_steps("onnx::MatMul_4", "onnx::MatMul_2")
        for node in steps:
            node.input[:] = [names.get(name, name) for name in node.input]
        copies = [merged("n.weight", "m.weight"), merged("n.bias", "m.bias")]
        copies += [merged("onnx::MatMul_1", f"onnx::MatMul_{number}") for number in (2, 3)]
        weights = {**PARAMETERS, "onnx::MatMul_1": SQUARE, "onnx::MatMul_4": TABLE.T}
        return self.write(f"script{producer}.onnx", copies + steps, weights, producer)

    def dynamo(self):
        norm = "LayerNormalization"
        steps = [
            step("Gather", "e.weight x", "h0", call="embedding p_e_weight x"),
            step(norm, "h0 n.weight n.bias", "h1", call="layer_norm h0 p_n_weight p_n_bias"),
            step("MatMul", "h1 val_0", "h2", call="linear h1 p_a_weight"),
            step("MatMul", "h2 val_0", "h3", call="linear h2 p_a_weight"),
            step(norm, "h3 n.weight n.bias", "h4", call="layer_norm h3 p_m_weight p_m_bias"),
            step("MatMul", "h4 val_0", "h5", call="linear h4 p_b_weight"),
            step("MatMul", "h5 val_1", "y", call="linear h5 p_e_weight"),
        ]
        members = [f"p_{layer}_weight" for layer in "enmab"] + ["p_n_bias", "p_m_bias"]
        weights = {**PARAMETERS, "val_0": SQUARE, "val_1": TABLE.T}
        folded = {"val_0": ["a.weight"], "val_1": ["e.weight"]}
        return self.write("dynamo.onnx", steps, weights, members=members, folded=folded)

    def test_merged_weights_train_apart_and_tied_ones_together(self):
        expected = self.fit(self.plain(), steps=4)
        trained_output = self.infer("plain.onnx", "--weights", CHECKPOINT)
        for model in (self.torchscript(), self.dynamo()):
            with self.subTest(model=model):
                first, _ = self.fit(model, steps=2, save="half.safetensors")
                second, state = self.fit(model, "--weights", "half.safetensors", steps=2)
                self.assert_same_losses([{"losses": first["losses"] + second["losses"]}], expected)
                is_noted = "export with" in " ".join(second["assumptions"])
                self.assertEqual(is_noted, model != "dynamo.onnx")
                self.assertEqual(len(weights_of(state)), len(weights_of(expected[1])))
                for name in [*PARAMETERS, "m.weight", "m.bias"]:
                    np.testing.assert_allclose(state[name], expected[1][name], atol=1e-5)
                output = self.infer(model, "--weights", CHECKPOINT)
                np.testing.assert_allclose(output, trained_output, atol=1e-4)

    def test_what_the_file_leaves_open_is_noted(self):
        result, _ = self.fit(self.torchscript(), steps=1)
        self.assert_noted(result, "train apart", ": 'onnx::MatMul_3'.", TORCHSCRIPT_RECIPE)
        self.assert_noted(result, "are tied to it", ": 'onnx::MatMul_4'.", TORCHSCRIPT_RECIPE)

    def test_a_file_of_the_exported_weights_means_what_it_did(self):
        arrays = {"n.weight": ONES + SHIFT, "onnx::MatMul_4": TABLE.T[::-1]}
        given = ("--weights", self.put({name: x.astype("f4") for name, x in arrays.items()}))
        model, unchanged = self.torchscript(), self.torchscript("other")
        self.assert_same(self.infer(model, *given), self.infer(unchanged, *given))
        actual, expected = (self.fit(name, *given, steps=1) for name in (model, unchanged))
        self.assert_same_losses(actual, expected)
        exported = {*PARAMETERS, "onnx::MatMul_1", "onnx::MatMul_4"}
        self.assertEqual(set(weights_of(expected[1])), exported)
        self.assert_noted(actual[0], "has numbers for them: 'onnx::MatMul_4'")

    def test_dynamos_buffers_constants_dropped_biases_and_batch_norms(self):
        def steps(bias, **training_mode):
            statistics = "p_n_weight p_n_bias b_n_mean b_n_variance"
            return [
                step("Gather", "e.weight x", "h0", call="embedding p_e_weight x"),
                step("Add", "h0 shift", "h1", call="add h0 b_shift"),
                step(
                    "BatchNormalization",
                    "h1 n.weight n.bias n.mean n.variance",
                    "h2",
                    call=f"_native_batch_norm_legit_functional h1 {statistics}",
                    **training_mode,
                ),
                step("Mul", "h2 val_0", "h3", call="mul h2 arange"),
                step("Gemm", f"h3 l.weight {bias}", "y", call="addmm p_l_bias h3 p_l_weight"),
            ]

        weights = {**PARAMETERS, "n.mean": ZEROS, "n.variance": ONES, "l.weight": TABLE.T}
        weights |= {"shift": SHIFT, "val_0": np.arange(4)}
        members = [f"p_{name.replace('.', '_')}" for name in [*PARAMETERS, "l.weight", "l.bias"]]
        members += ["b_shift", "b_n_mean", "b_n_variance"]
        self.write("dynamo.onnx", steps("", training_mode=0), weights, members=members)
        self.write("plain.onnx", steps("l.bias"), weights | {"l.bias": np.zeros(7)}, producer="")
        expected = self.fit("plain.onnx", "--train", "frozen=[sv]*")
        self.assert_trained_alike(self.fit("dynamo.onnx"), expected)

    def test_folded_parameters_are_named(self):
        def steps(scale, **metadata):
            return [
                step("Gather", "e.weight x", "h0", call="embedding p_e_weight x"),
                step("Mul", f"h0 {scale}", "y", **metadata),
            ]

        table = {"e.weight": TABLE @ TABLE.T}
        self.write("m.onnx", steps("onnx::Mul_7"), table | {"onnx::Mul_7": np.ones(7)})
        self.assert_noted(self.fit("m.onnx")[0], "folded", "'onnx::Mul_7'", TORCHSCRIPT_RECIPE)

        weights, members = table | {"val_0": np.ones(7)}, ["p_e_weight", "p_a"]
        for metadata, folded in [
            ({"call": "mul h0 exp"}, {"val_0": ["a", "exp"]}),
            ({"call": "batch_norm h0 p_a", "rule": "FuseBatchNormIntoConv"}, None),
        ]:
            self.write("m.onnx", steps("val_0", **metadata), weights, "pytorch", members, folded)
            result, state = self.fit("m.onnx")
            self.assert_noted(result, "folded", ": 'a'.", "optimize=False")
            self.assertTrue((state["val_0"] != 1).all())


if __name__ == "__main__":
    unittest.main()
