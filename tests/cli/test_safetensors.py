"""Weights from and to safetensors files."""

import json
import struct
import unittest

import numpy as np
from support import ONE_STEP, TWO_CPUS, CommandTest, node, normal
from tensor_files import KINDS, encode, framed, upper_halves

RUN = (*TWO_CPUS, *ONE_STEP)


class SafetensorsTest(CommandTest):
    def put(self, contents, name="w.safetensors"):
        (self.folder / name).write_bytes(contents)
        return name

    def showing(self, shapes, dtype="f32", **keys):
        """A graph whose outputs are its weights."""
        weights = [node(name, "weight", shape=shape, dtype=dtype) for name, shape in shapes.items()]
        copies = [node(f"{name} out", "identity", name) for name in shapes]
        return self.graph(*weights, *copies, **keys)

    def shown(self, *words):
        """The weights, and what went to stderr."""
        done = self.command("run", *words, *RUN, "--output-dir", "out", "--json")
        outputs = self.load_outputs(json.loads(done.stdout))
        return {name.removesuffix(" out"): array for name, array in outputs.items()}, done.stderr

    def through(self, array, dtype="f32", **options):
        graph = self.showing({"w": array.shape}, dtype)
        weights, notes = self.shown(graph, "--weights", self.put(encode({"w": array}, **options)))
        return weights["w"], notes


class Reading(SafetensorsTest):
    def test_every_type_as_it_is(self):
        for dtype, array in {
            "f32": normal(2, 3),
            "f16": np.float16([1.5, 65504]),
            "i32": np.int32([-(2**31)]),
            "i64": np.int64([2**63 - 1]),
            "bool": np.array([True, False]),
        }.items():
            with self.subTest(dtype=dtype):
                self.assert_same(self.through(array, dtype)[0], array)

    def test_narrower_floats_are_widened_without_a_note(self):
        x = np.float32([1.5, -448, 2**-9])
        eight_bits = np.uint8([0b0_0111_100, 0b1_1111_110, 0b0_0000_001])
        for array, dtype in [
            (x.astype("f2"), "f32"),
            (upper_halves(x), "f32"),
            (upper_halves(x), "bf16"),
            (eight_bits, "f32"),
        ]:
            with self.subTest(kind=array.dtype, dtype=dtype):
                weight, notes = self.through(array, dtype)
                self.assert_same(weight, x)
                self.assertNotIn("narrowed", notes)

    def test_wider_floats_are_narrowed_with_one_note(self):
        x = np.float64([0.1, 1 / 3])
        file = self.put(encode({"a": x, "b": x}))
        for dtype, kind in [("f32", "f4"), ("f16", "f2")]:
            weights, notes = self.shown(
                self.showing({"a": [2], "b": [2]}, dtype), "--weights", file
            )
            self.assert_same(weights["b"], x.astype(kind))
            self.assertEqual(notes.count(f"{file} was narrowed from float64 to {dtype}."), 1)

    def test_metadata_scalars_empty_tensors_and_unpadded_headers(self):
        for array in (normal(), normal(0, 3), normal(5)):
            for length in (1, 2):
                with self.subTest(shape=array.shape, length=length):
                    weight, _ = self.through(array, metadata={"é": "x" * length}, padding=1)
                    self.assert_same(weight, array)

    def test_shards(self):
        arrays = {"a": normal(2), "b": normal(3), "c": normal(4)}
        self.put(encode({"a": arrays["a"], "c": arrays["c"]}), "1.safetensors")
        self.put(encode({"b": arrays["b"]}), "2.safetensors")
        places = {"a": "1.safetensors", "b": "2.safetensors", "c": "1.safetensors"}
        index = self.write(
            "index.json", json.dumps({"metadata": {}, "weight_map": places}, indent=2)
        )
        words = (self.showing({name: x.shape for name, x in arrays.items()}), "--weights", index)
        for name, weight in self.shown(*words)[0].items():
            self.assert_same(weight, arrays[name])
        (self.folder / "2.safetensors").unlink()
        self.assertIn("'2.safetensors' is missing", self.error("run", *words, *RUN))

    def test_input_wins_over_weights_which_wins_over_the_graphs_own_file(self):
        own = self.put(encode({name: np.float32([1]) for name in "abc"}), "own.safetensors")
        other = self.put(encode({name: np.float32([2]) for name in ("b", "c", "spare")}))
        graph = self.showing({name: [1] for name in "abc"}, weights=own)
        weights, notes = self.shown(graph, "--weights", other, *self.inputs({"c": np.float32([3])}))
        self.assertEqual(weights, {"a": [1], "b": [2], "c": [3]})
        self.assertIn("lacks 1 of the graph's weights, such as 'a', which keeps its own", notes)
        self.assertIn("1 tensor that no weight takes, such as 'spare'", notes)

    def test_a_graphs_own_file_is_beside_it(self):
        (self.folder / "model").mkdir()
        self.put(encode({"w": normal(2)}), "model/w.safetensors")
        graph = self.showing({"w": [2]}, weights="w.safetensors")
        self.assertIn("placed but not run", self.command("place", graph, *TWO_CPUS).stdout)
        self.assertRegex(self.error("run", graph, *RUN), "'w'.*w.safetensors")
        (self.folder / graph).rename(self.folder / "model/g.yaml")
        self.assert_same(self.shown("model/g.yaml")[0]["w"], normal(2))
        outside = self.showing({"w": [2]}, weights="../w.safetensors")
        self.assertRegex(self.error("check", outside), r"^graph.yaml:\d+:\d+: .*without '\.\.'")


class Refusals(SafetensorsTest):
    def refusal(self, contents):
        message = self.error("run", self.showing({"w": [2]}), "--weights", self.put(contents), *RUN)
        self.assertRegex(message, r"^w\.safetensors:1:1: ")
        return message

    def test_tensors_that_do_not_suit(self):
        self.assertIn("[3], but the graph needs [2]", self.refusal(encode({"w": normal(3)})))
        self.assertIn("holds int8", self.refusal(encode({"w": np.int8([1, 2])})))
        self.assertIn("names like 'model.w'", self.refusal(encode({"model.w": normal(2)})))

    def test_a_file_cut_short(self):
        whole = encode({"w": normal(2)})
        for length in (9, 30, len(whole) - 1):
            with self.subTest(length=length):
                self.assertIn("cut short", self.refusal(whole[:length]))

    def test_damaged_headers(self):
        sound = {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}
        for change, words in [
            ({"data_offsets": [8, 0]}, "damaged"),
            ({"data_offsets": [-8, 0]}, "damaged"),
            ({"data_offsets": [0, 2**62]}, "cut short"),
            ({"data_offsets": [0, 4]}, "has 4 bytes"),
            ({"shape": [2**62, 4, 2]}, "has 8 bytes"),
            ({"shape": "2"}, "damaged"),
            ({"dtype": "C64"}, "C64, which gpu-exec lacks"),
        ]:
            with self.subTest(change=change):
                self.assertIn(words, self.refusal(framed({"w": sound | change}, bytes(8))))
        self.assertIn("overlap", self.refusal(framed({"w": sound, "v": sound}, bytes(8))))
        nested = b'{"w":' + b"[" * 100_000
        self.assertIn("damaged", self.refusal(struct.pack("<Q", len(nested)) + nested))

    def test_other_files(self):
        self.assertIn("not a safetensors file", self.refusal(b""))
        self.assertIn("zip archive", self.refusal(b"PK\3\4" + bytes(60)))


class Saving(SafetensorsTest):
    def decode(self, name):
        """As strict as the format: the tensors fill the data, and each is aligned."""
        contents = (self.folder / name).read_bytes()
        end = start = 8 + struct.unpack_from("<Q", contents)[0]
        header, arrays = json.loads(contents[8:start]), {}
        self.assertEqual(header.pop("__metadata__")["format"], "pt")
        for key, entry in sorted(header.items(), key=lambda item: item[1]["data_offsets"]):
            self.assertEqual(start + entry["data_offsets"][0], end)
            data = contents[end : start + entry["data_offsets"][1]]
            arrays[key] = np.frombuffer(data, KINDS[entry["dtype"]]).reshape(entry["shape"])
            self.assertEqual(end % arrays[key].itemsize, 0)
            end += len(data)
        self.assertEqual(end, len(contents))
        return arrays

    def test_every_type_over_the_file_that_it_came_from(self):
        arrays = {
            "bool": np.array([True, False, True]),
            "f16": normal(3).astype("f2"),
            "f32": normal(1, 3),
            "bf16": upper_halves(normal(3)),
            "i64": np.int64([2**62 + 1]),
        }
        graph = self.graph(*(node(n, "weight", shape=x.shape, dtype=n) for n, x in arrays.items()))
        file = self.put(encode(arrays))
        self.command("run", graph, *RUN, "--weights", file, "--save", file)
        saved = self.decode(file)
        self.assertEqual(saved.keys(), arrays.keys())
        for name, array in arrays.items():
            self.assert_same(saved[name], array)

    def test_seeded_weights_are_saved_as_written_and_not_as_folded(self):
        graph = self.graph(
            node("x", "input", shape=[1, 2, 1, 1]),
            node("conv", "conv", "x", filters=3, kernel_shape=1),
            node("y", "batch_normalization", "conv", epsilon=3),
        )
        x = normal(1, 2, 1, 1)
        words = (graph, *self.inputs({"x": x}), *RUN)
        y = self.outputs(*words, "--save", "w.safetensors")["y"]
        saved = self.decode("w.safetensors")
        wanted = (saved["conv.weight"].reshape(3, 2) @ x.ravel() + saved["conv.bias"]) / 2
        self.assert_close(y.ravel(), wanted)
        self.assert_same(self.outputs(*words, "--seed", 5, "--weights", "w.safetensors")["y"], y)


if __name__ == "__main__":
    unittest.main()
