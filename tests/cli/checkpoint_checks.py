"""Stopping and resuming gives the same bits as never stopping."""

from support import node, normal

ROWS = 11


class CheckpointChecks:
    """For a TrainingTest."""

    def resumable(self, batch=4, dtype="f32", has_data=True):
        """The words for a graph with every kind of state."""
        graph = self.graph(
            node("x", "input", shape=[batch, 5], dtype=dtype),
            node("a", "linear", "x", units=8, bias=False),
            node("norm", "batch_normalization", "a"),
            node("kept", "dropout", "norm", ratio=0.25),
            node("y", "linear", "kept", units=3),
            train={"loss": "mse", "optimizer": "adam", "learning_rate": 0.01},
        )
        data = {"x": normal(ROWS, 5), "target": normal(ROWS, 3, seed=1)}
        return graph, *self.inputs(data if has_data else {})

    def check_resuming(self, *words, devices):
        """Only the first run is told the seed, and the second saves over what it resumed from."""
        result, state = self.train(*words, "--seed", 7, steps=5, devices=devices)
        self.train(*words, "--seed", 7, steps=2, devices=devices, save="c")
        resumed = self.train(
            *words, "--weights", "c", "--warmup", 3, steps=3, devices=devices, save="c"
        )
        self.assert_trained_alike(resumed, ({"losses": result["losses"][2:]}, state), tolerance=0)
        return resumed[1]

    def test_resuming_replicas_that_fetch_ahead(self):
        words = ("--replicas", 2, "--exchange", "ring", "--objective", "throughput")
        state = self.check_resuming(*self.resumable(), *words, devices=2)
        counters = [state[f"train/{name}"] for name in ("steps", "samples", "updates", "seed")]
        self.assertEqual(counters, [5, 40, 5, 7])
