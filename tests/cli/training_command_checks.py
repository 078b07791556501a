"""What the other flags and commands make of a graph that trains."""

from calibrated import counts
from support import node, parse_json


class CommandChecks:
    """For a TrainingTest."""

    def stages(self, middle="tanh", width=8, batch=8):
        return self.graph(
            node("x", "input", shape=[batch, width]),
            node("a", "linear", "x", units=width, device=0),
            node("b", middle, "a", device=0),
            node("y", "linear", "b", units=width, device=1),
            train={"loss": "mse", "optimizer": "momentum"},
        )

    def test_replicas_of_a_pipeline_are_verified_and_traced(self):
        words = (self.stages(), "--replicas", 2, "--micro-batches", 2, "--trace", "t.json")
        result, _ = self.train(*words, "--verify", steps=3, devices=4)
        self.assertIs(result["verified"], True)
        events = parse_json((self.folder / "t.json").read_text())["traceEvents"]
        spans = [event for event in events if event["ph"] == "X"]
        self.assertGreaterEqual(len(spans), 2 * len(result["steps"]))

    def test_compare_measures_and_verifies_each_row(self):
        flags, env = self.on(2)
        words = (self.stages(), *flags, "--effort", "quick", "--steps", 2)
        result = self.json("compare", *words, "--measure", "--verify", env=env)
        self.assertEqual({len(row["devices"]) for row in result["rows"]}, {1, 2})
        self.assertTrue(all(row["measured_ns"] > 0 for row in result["rows"]))

    def check_calibration(self, *flags, devices, env=None):
        words = (self.stages(), "--no-fuse")
        self.command("calibrate", *words, *flags, "-o", "box.yaml", env=env)
        for device in devices:
            where = ("--machine", "box.yaml", "--reassign", "--devices", device)
            result = self.json("run", *words, *where, "--verify", env=env)
            phases = [step["phase"] for step in result["steps"] if step["kind"] == "op"]
            self.assertIn("backward", phases)
            timed = phases.count("forward") + phases.count("backward")
            self.assertIn(f"Ops costed from measurements: {timed}. ", counts(result))
