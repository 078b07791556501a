"""However a step is spread over replicas, micro-batches and devices, it trains the same."""

import numpy as np
from support import THOROUGH, node, normal
from training import weights_of

BATCH, STEPS, ROWS = 12, 3, 29
RATIO = 0.25
EXCHANGES = ("ring", "device", "host")


class ReplicaChecks:
    """For a TrainingTest."""

    whole = None

    def network(self, batch, stages=(None, None), width=70, norm=False, train=None):
        """The words for a graph and a data set that wraps round. `stages` are placed by hand."""
        first, second = ({} if i is None else {"device": self.device(i)} for i in stages)
        graph = self.graph(
            node("x", "input", shape=[batch, 6]),
            node("tied", "weight", shape=[width, width]),
            node("a", "linear", "x", units=width, **first),
            node("norm", "batch_normalization" if norm else "identity", "a", **first),
            node("b", "linear", "norm", "tied", **first),
            node("curve", "tanh", "b", **first),
            node("kept", "dropout", "curve", ratio=RATIO, **second),
            node("c", "linear", "kept", "tied", **second),
            node("y", "linear", "c", units=3, **second),
            node("target", "input", shape=[batch, 3]),
            node("loss", "mean_squared_error", "y", "target", **second),
            outputs=["y", "loss"],
            train={"loss": "loss", "optimizer": "momentum", "learning_rate": 0.05, **(train or {})},
        )
        return graph, *self.inputs({"x": normal(ROWS, 6), "target": normal(ROWS, 3, seed=1)})

    def spread(self, *flags, replicas=1, stages=(None, None), train=None, **settings):
        """Trains on the batch in that way, checks that against the whole, and gives the JSON."""
        if not self.whole:
            words = (*self.network(BATCH), *self.alone(), "--output-dir", "out")
            trained = self.train(*words, steps=STEPS, devices=1)
            type(self).whole = trained, self.load_outputs(trained[0])
        words = (*self.network(BATCH // replicas, stages, train=train), "--replicas", replicas)
        settings.setdefault("devices", replicas * len(set(stages)))
        trained = self.train(*words, *flags, "--output-dir", "out", steps=STEPS, **settings)
        self.assert_trained_alike(trained, self.whole[0])
        for name, array in self.load_outputs(trained[0]).items():
            self.assert_close(array, self.whole[1][name])
        self.assertEqual(len(devices_of(trained[0], "backward")), settings["devices"])
        return trained[0]

    def test_each_exchange_equals_the_whole_batch(self):
        ways = [(2, "ring"), (4, "ring"), (3, "device"), (2, "host")]
        for replicas, exchange in (
            [(n, e) for n in (2, 3, 4) for e in EXCHANGES] if THOROUGH else ways
        ):
            with self.subTest(replicas=replicas, exchange=exchange):
                result = self.spread("--exchange", exchange, "--no-nccl", replicas=replicas)
                self.assertEqual(result["exchange"], exchange)
                self.assertNotIn("collective", {step["kind"] for step in result["steps"]})
                self.assertEqual(
                    len(devices_of(result, "update")), replicas if exchange == "ring" else 1
                )

    def test_an_exchange_that_does_not_overlap(self):
        for exchange in EXCHANGES if THOROUGH else ["ring"]:
            with self.subTest(exchange=exchange):
                self.spread("--exchange", exchange, replicas=3, train={"overlap": False})

    def test_gradients_of_several_buckets(self):
        def trained(replicas, *flags):
            words = (*self.network(4 // replicas, width=515), "--replicas", replicas, *flags)
            return self.train(*words, steps=2, devices=replicas)

        whole = trained(1)
        for exchange in EXCHANGES if THOROUGH or self.kind == "cpu" else ["ring"]:
            with self.subTest(exchange=exchange):
                parts = trained(4, "--exchange", exchange)
                self.assertIn("bucket1/", str(parts[0]["steps"]))
                self.assert_trained_alike(parts, whole, 1e-5)

    def test_micro_batches_equal_the_whole_batch(self):
        self.assertEqual(self.spread("--micro-batches", 3)["micro_batches"], 3)

    def test_a_pipeline_equals_the_whole_batch_and_gradients_follow_their_nodes(self):
        result = self.spread("--micro-batches", 4, stages=(1, 0))
        backward = [
            step for step in result["steps"] if step["phase"] == "backward" and "nodes" in step
        ]
        found = {
            (name.split("/")[0], step["device"]) for step in backward for name in step["nodes"]
        }
        self.assertLessEqual(found, set(result["placement"].items()))
        self.assertLessEqual({("a", self.device(1)), ("y", self.device(0))}, found)

    def test_replicas_of_a_pipeline(self):
        for exchange in EXCHANGES if THOROUGH else ["ring"]:
            with self.subTest(exchange=exchange):
                self.spread("--micro-batches", 2, "--exchange", exchange, replicas=2, stages=(0, 1))

    def test_the_next_batch_can_come_during_this_one(self):
        words = ("--objective", "throughput", "--micro-batches", 2, "--warmup", 2)
        result = self.spread(*words, replicas=2)
        self.assertEqual(len(devices_of(result, "prefetch")), 2 if self.kind == "gpu" else 0)

    def test_a_loss_that_is_a_sum_adds_micro_batches_and_averages_replicas(self):
        graph = self.graph(
            node("x", "input", shape=[4, 3]),
            node("w", "weight", shape=[3], init="ones"),
            node("y", "mul", "x", "w"),
            node("loss", "reduce_sum", "y", keepdims=False),
            train={"loss": "loss", "learning_rate": 1},
        )
        x = normal(8, 3)
        words = (graph, *self.inputs({"x": x}), "--replicas", 2, "--micro-batches", 2)
        result, state = self.train(*words, steps=1)
        self.assert_close(np.float32(result["losses"]), x.sum()[None] / 2)
        self.assert_close(state["w"], 1 - x.sum(0) / 2)

    def test_each_part_of_a_batch_has_its_own_statistics_and_their_mean_is_tracked(self):
        graph = self.graph(
            node("x", "input", shape=[6, 2]),
            node("y", "batch_normalization", "x", momentum=0.75),
            train={"loss": "mse"},
        )
        x = normal(12, 2)
        words = (graph, *self.inputs({"x": x}), "--replicas", 2, "--micro-batches", 2)
        result, state = self.train(*words, "--output-dir", "out", steps=1)
        parts = x.reshape(4, 3, 2)
        y = (parts - parts.mean(1, keepdims=True)) / np.sqrt(parts.var(1, keepdims=True) + 1e-5)
        self.assert_close(self.load_outputs(result)["y"], y.reshape(x.shape))
        self.assert_close(state["y.running_mean"], x.mean(0) / 4)
        self.assert_close(state["y.running_var"], 0.75 + parts.var(1, ddof=1).mean(0) / 4)

    def test_dropouts_masks(self):
        def dropped(batch, *flags, steps=1, devices=1):
            graph = self.graph(
                node("x", "input", shape=[batch, 200]),
                node("w", "weight", shape=[batch, 200] if not flags else [200], init="ones"),
                node("scaled", "mul", "x", "w"),
                node("one", "dropout", "scaled", ratio=RATIO),
                node("other", "dropout", "scaled", ratio=RATIO),
                node("loss", "reduce_sum", "one", keepdims=False),
                outputs=["one", "one:1", "other:1"],
                train={"loss": "loss", "optimizer": "momentum", "learning_rate": 0},
            )
            words = (graph, *self.inputs({"x": x}), *flags, "--output-dir", "out")
            result, state = self.train(*words, steps=steps, devices=devices)
            return self.load_outputs(result), state["train/momentum/w"]

        x = normal(8, 200)
        first, gradient = dropped(8)
        mask = first["one:1"]
        self.assert_close(first["one"], mask * x / (1 - RATIO))
        self.assert_close(gradient, first["one"])

        later = dropped(8, *self.scattered(), steps=2, devices=2)[0]["one:1"]
        cut = dropped(4, "--replicas", 2, "--micro-batches", 2, steps=2, devices=2)[0]["one:1"]
        self.assert_same(cut, later)

        # Each bound is about four standard deviations.
        self.assertAlmostEqual(mask.mean(), 1 - RATIO, delta=0.045)
        reseeded = dropped(8, "--seed", 1)[0]["one:1"]
        for unrelated in (later, first["other:1"], reseeded, np.roll(mask, 1, 0)):
            self.assertAlmostEqual((mask & unrelated).mean(), (1 - RATIO) ** 2, delta=0.05)

    def test_replicas_of_a_forward_pass(self):
        def outputs(replicas):
            words = (*self.network(BATCH // replicas, norm=True), "--forward-only")
            words += ("--replicas", replicas, "--output-dir", "out", "--verify")
            result, state = self.train(*words, steps=STEPS, devices=replicas)
            self.assertEqual(state.keys(), weights_of(state).keys())
            return self.load_outputs(result)

        whole = outputs(1)
        for name, array in outputs(3).items():
            self.assert_close(array, whole[name])


def devices_of(result, phase):
    return {
        step["device"] for step in result["steps"] if step["phase"] == phase and "device" in step
    }
