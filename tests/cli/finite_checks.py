"""What --check-finite must do on any two devices."""

import numpy as np
from support import CommandTest, node

PIPELINE = ("--objective", "throughput", "--in-flight", 3)


def ones_but(index, value, shape=(2, 4)):
    array = np.ones(shape, np.float32)
    array[index] = value
    return array


class FiniteChecks(CommandTest):
    """A subclass sets the two devices, and the flags and the environment that give them."""

    first = second = ""
    flags = ()

    def env(self):
        return None

    def words(self, graph, arrays):
        return ("run", graph, *self.inputs(arrays), *self.flags, "--check-finite")

    def finding(self, graph, *flags, **arrays):
        return self.error(*self.words(graph, arrays), *flags, status=1, env=self.env())

    def logarithm(self, shape=(2, 4), dtype="f32"):
        """With the passes on, the last three nodes would be one step."""
        return self.write(
            "graph.yaml",
            f"""nodes:
- {{name: x, op: input, shape: {list(shape)}, dtype: {dtype}}}
- {{name: near, op: neg, inputs: [x], device: {self.first}}}
- {{name: far, op: neg, inputs: [near], device: {self.second}}}
- {{name: bad, op: log, inputs: [far], device: {self.second}}}
- {{name: after, op: neg, inputs: [bad], device: {self.second}}}
""",
        )

    def masked(self):
        return self.graph(
            node("x", "input", shape=[2, 4]),
            node("mask", "weight", shape=[2, 4]),
            node("scores", "add", "x", "mask", device=self.first),
            node("shares", "softmax", "scores", device=self.second),
        )

    def test_the_first_producer_is_named_in_each_float_type(self):
        for dtype in ("f32", "f16", "bf16"):
            for value, what in ((-1, "a NaN"), (0, "an infinity")):
                with self.subTest(dtype=dtype, what=what):
                    self.assertEqual(
                        self.finding(self.logarithm(dtype=dtype), x=ones_but((1, 2), value)),
                        f"graph.yaml:5:3: log 'bad' produced {what} on {self.second} in step 1, "
                        "first at index [1, 2]",
                    )

    def test_the_index_is_right_in_a_result_of_over_a_mebibyte(self):
        shape = (3, 100_000)
        message = self.finding(self.logarithm(shape), x=ones_but((2, 99_999), -1, shape))
        self.assertIn("first at index [2, 99999]", message)

    def test_a_mask_is_allowed_and_the_times_are_disowned(self):
        words = self.words(self.masked(), {"mask": ones_but((0, 1), -np.inf)})
        for flags in ((), PIPELINE):
            result = self.json(*words, *flags, "--verify", "--trace", "t.json", env=self.env())
            self.assertIn("times are not representative", " ".join(result["notes"]))

    def test_a_nan_that_comes_of_an_infinity_is_not_allowed(self):
        self.assertIn(
            f"softmax 'shares' produced a NaN on {self.second} in step 1, first at index [1, 0]; "
            "its operand 'scores' holds an infinity",
            self.finding(self.masked(), mask=ones_but(1, -np.inf)),
        )

    def test_a_nan_in_the_data_is_blamed_on_the_data(self):
        for name, role in (("x", "input"), ("mask", "weight")):
            self.assertRegex(
                self.finding(self.masked(), **{name: ones_but((1, 3), np.nan)}),
                rf"a NaN came from the {role} '{name}' on \w+ in step 1, first at index \[1, 3\]",
            )

    def test_steps_are_counted_with_the_warm_up(self):
        for value, words in ((-1, "'bad' produced a NaN"), (np.nan, "from the input 'x'")):
            message = self.finding(self.logarithm(), x=ones_but((5, 1), value, (8, 4)))
            self.assertRegex(message, rf"{words} .* in step 5, first at index \[1, 1\]")

    def test_a_later_batch_does_not_overtake_in_a_pipeline(self):
        rows = ones_but((5, 1), -1, (8, 4))
        rows[6, 0] = np.nan
        self.assertIn("'bad' produced a NaN", self.finding(self.logarithm(), *PIPELINE, x=rows))

    def test_of_two_producers_the_first_in_the_plan_is_named(self):
        graph = self.graph(
            node("x", "input", shape=[2, 4]),
            node("a", "log", "x", device=self.first),
            node("b", "log", "x", device=self.second),
            node("sum", "add", "a", "b", device=self.first),
        )
        steps = self.json("place", graph, *self.flags, "--no-fuse", env=self.env())["steps"]
        name = next(step["nodes"][0] for step in steps if step["kind"] == "op")
        for _ in range(5):
            self.assertIn(f"log '{name}' produced", self.finding(graph, x=ones_but((0, 0), -1)))

    def test_a_gradient_is_named_by_its_node(self):
        graph = self.graph(
            node("w", "weight", shape=[2, 4]),
            node("root", "sqrt", "w", device=self.second),
            node("loss", "reduce_sum", "root", device=self.first),
            train={"loss": "loss"},
        )
        self.assertIn(
            f"the gradient of sqrt 'root' produced an infinity on {self.second} in step 1, "
            "first at index [1, 2]",
            self.finding(graph, w=ones_but((1, 2), 0)),
        )

    def fitted(self, y, learning_rate=0):
        return self.graph(
            node("x", "input", shape=[2, 4]),
            node("w", "weight", shape=[2, 4], init="ones"),
            y,
            node("loss", "mean_squared_error", "y", "w"),
            train={"loss": "loss", "learning_rate": learning_rate},
        )

    def test_an_update_is_named_by_its_weight(self):
        graph = self.fitted(node("y", "identity", "x"), learning_rate=1e29)
        self.assertRegex(
            self.finding(graph, x=ones_but((0, 3), 1e12)),
            r"the update of weight 'w' produced an infinity on \w+ in step 1, "
            r"first at index \[0, 3\]",
        )

    def test_a_batch_that_is_fetched_ahead_is_judged_in_its_own_step(self):
        graph = self.fitted(node("y", "tanh", "x", device=self.first))
        rows = ones_but((5, 1), np.nan, (8, 4))
        rows[2, 0] = np.inf
        flags = ("--objective", "throughput", "--no-fuse")
        self.command(*self.words(graph, {"x": rows}), *flags, "--steps", 2, env=self.env())
        self.assertRegex(
            self.finding(graph, *flags, x=rows),
            r"a NaN came from the input 'x' on \w+ in step 3, first at index \[1, 1\]",
        )
