"""Plans with replicas and micro-batches, against times that are worked out by hand."""

import unittest
from itertools import pairwise

from stated import StatedTest, link
from support import example, node

FAST = {"flops": "1e6TFLOP/s", "memory_bandwidth": "1e9GB/s"}
SMALL_GPT = example("transformer", width=512, heads=4, layers=4, batch=8, length=256, vocabulary=64)


class OpaqueCosts(StatedTest):
    def test_a_step_is_the_forward_and_the_stated_backward_time(self):
        self.assert_ms(self.json("place", self.chain(2), *self.box(1))["predicted_ns"], 500)

    def test_an_unstated_backward_time_is_twice_the_forward_one_and_says_so(self):
        lone = node("a", "opaque", time={"gpu": "10ms"}, weight_bytes="1MB")
        result = self.json("place", self.graph(lone, train={"loss": "a"}), *self.box(1))
        self.assert_ms(result["predicted_ns"], 30)
        self.assertIn("twice its forward one", " ".join(result["assumptions"]))

    def test_adam_keeps_two_more_copies_of_the_weights_than_sgd(self):
        sgd, adam = (
            self.json("place", self.chain(1, optimizer=name), *self.box(1))["peak_bytes"]["gpu0"]
            for name in ("sgd", "adam")
        )
        self.assertAlmostEqual(adam - sgd, 200e6, delta=1000)


class Exchanges(StatedTest):
    def test_a_ring_sends_twice_all_but_one_share_of_the_gradients(self):
        for gpus in (2, 3, 4):
            with self.subTest(gpus):
                words = ("place", self.chain(1), *self.ring(gpus, 10), "--replicas", gpus)
                result = self.json(*words, "--exchange", "ring")
                self.assert_ms(result["predicted_ns"], 250 + 2 * (gpus - 1) / gpus * 10)
                self.assertEqual(result["samples"], 8 * gpus)

    def test_a_server_takes_the_gradients_in_and_hands_the_weights_out(self):
        for exchange, copy_ms in (("device", 10), ("host", 100)):
            with self.subTest(exchange):
                words = ("place", self.chain(1), *self.ring(2, 10, **FAST), "--replicas", 2)
                result = self.json(*words, "--exchange", exchange)
                self.assertEqual(result["exchange"], exchange)
                self.assert_ms(result["predicted_ns"], 250 + 2 * copy_ms)

    def test_gradients_go_while_the_backward_pass_runs_unless_overlap_is_off(self):
        flags = (*self.ring(2, 10), "--replicas", 2, "--exchange", "ring")
        for overlap, early in ((True, 3), (False, 0)):
            steps = self.json("place", self.chain(4, overlap=overlap), *flags)["steps"]
            end_ns = max(step["end_ns"] for step in steps if step["phase"] == "backward")
            starts = [step["start_ns"] for step in steps if step["kind"] == "collective"]
            self.assertEqual((len(starts), sum(ns < end_ns for ns in starts)), (4, early))

    def test_replicas_take_the_pair_that_is_bridged(self):
        box = self.box(4, link("gpu1", "gpu3", 10))
        result = self.json("place", self.chain(1), *box, "--replicas", 2)
        self.assertCountEqual(result["replicas"], [{"l1": "gpu1"}, {"l1": "gpu3"}])
        self.assert_ms(result["predicted_ns"], 260)

    def test_the_ring_follows_the_bridges(self):
        order = (0, 2, 1, 3, 0)
        links = [link(f"gpu{a}", f"gpu{b}", 10) for a, b in pairwise(order)]
        result = self.json("place", self.chain(1), *self.box(4, *links), "--replicas", 4)
        self.assert_ms(result["predicted_ns"], 265)

    def test_more_replicas_than_devices_is_an_error(self):
        self.assertIn(
            "3 replicas", self.error("place", self.chain(1), *self.box(2), "--replicas", 3)
        )


class Host(StatedTest):
    def test_serial_time_is_spent_on_each_added_replica_in_turn(self):
        graph = self.chain(1, host_time="40ms")
        result = self.json("place", graph, *self.ring(4, 10), "--replicas", 4)
        self.assert_ms(result["predicted_ns"], 3 * 40 + 265)

    def test_a_slow_loader_sets_the_pace(self):
        result = self.json("place", self.chain(1, rate="16/s"), *self.ring(2, 10), "--replicas", 2)
        self.assertEqual(result["limited_by"], "input")
        self.assert_ms(result["predicted_ns"], 1000)

    def test_prefetching_hides_the_upload(self):
        graph = self.graph(
            node("x", "input", shape=[50, 1000000], dtype="bool"),
            node("a", "opaque", "x", time={"gpu": "100ms"}, weight_bytes="1MB"),
            train={"loss": "a"},
        )
        words = ("place", graph, *self.box(1, **FAST))
        self.assert_ms(self.json(*words)["predicted_ns"], 350)
        self.assert_ms(self.json(*words, "--objective", "throughput")["predicted_ns"], 300)


class Pipelines(StatedTest):
    def test_a_pipeline_takes_its_stages_and_micro_batches_less_one(self):
        box = self.ring(2, 10, **FAST)
        for count in (2, 4, 8):
            with self.subTest(count):
                result = self.json("place", self.chain(2), *box, "--micro-batches", count)
                self.assertEqual(len(set(result["placement"].values())), 2)
                self.assert_ms(result["predicted_ns"], 250 * (count + 1) / count)

    def test_the_planner_cuts_a_model_that_is_too_large_into_even_stages(self):
        gpu = {"flops": "1TFLOP/s", "memory_bandwidth": "200GB/s", "memory": "120MB"}
        words = ("place", *SMALL_GPT, "--loss", "cross-entropy", "--optimizer", "adam")
        words += ("--devices", "gpu")
        self.error(*words, *self.box(1, **gpu), status=3)
        result = self.json(*words, *self.ring(4, 20, **gpu))
        self.assertGreater(result["micro_batches"], 1)
        for name in ("gpu0", "gpu1", "gpu2", "gpu3"):
            self.assertLessEqual(result["peak_bytes"][name], 120e6)
            self.assertGreater(result["utilisation"][name], 0.65)

    def test_single_keeps_to_a_gpu_that_micro_batches_make_room_on(self):
        words = ("place", *example("transformer", batch=16, layers=6), "--loss", "mse")
        result = self.json(*words, "--machine", "T4", "--policy", "single")
        self.assertEqual(set(result["placement"].values()), {"gpu0"})
        self.assertGreater(result["micro_batches"], 1)

    def test_one_device_with_room_gets_one_micro_batch(self):
        result = self.json("place", *SMALL_GPT, "--loss", "cross-entropy", "--machine", "RTX3090")
        self.assertEqual(result["micro_batches"], 1)

    def test_batch_statistics_are_cut_only_on_request(self):
        graph = self.graph(
            node("x", "input", shape=[64, 4, 128, 128]),
            node("conv", "conv", "x", filters=16, kernel_shape=1),
            node("norm", "batch_normalization", "conv"),
            train={"loss": "mse"},
        )
        words = ("place", graph, *self.box(1, memory="100MB", **FAST), "--devices", "gpu")
        self.assertRegex(self.error(*words, status=3), "--micro-batches N .* 'norm'")
        self.assertEqual(self.json(*words, "--micro-batches", 8)["micro_batches"], 8)
        self.assertIn("do not divide a batch of 64", self.error(*words, "--micro-batches", 7))


class Placements(StatedTest):
    def test_a_saved_placement_gives_the_same_plan(self):
        box = ("--machine", "workstation-4gpu-switched")
        words = ("place", *SMALL_GPT, "--loss", "cross-entropy", *box)
        choices = ("--replicas", 2, "--micro-batches", 2, "--exchange", "host")
        first = self.json(*words, *choices, "-o", "saved.yaml")
        again = self.json(*words, "--placement", "saved.yaml")
        for key in ("replicas", "micro_batches", "exchange", "predicted_ns", "steps"):
            self.assertEqual(again[key], first[key], key)

    def test_explain_moves_a_node_with_its_gradient(self):
        box = self.box(2, link("gpu0", "gpu1", 10))
        slow = node("a", "opaque", time={"gpu0": "10ms", "gpu1": "30ms"}, weight_bytes="1MB")
        graph = self.graph(slow, train={"loss": "a"})
        (explanation,) = self.json("place", graph, *box, "--explain", "a")["explanations"]
        moves = {move["device"]: move["predicted_ns"] for move in explanation["moves"]}
        self.assertEqual(explanation["device"], "gpu0")
        self.assert_ms(moves["gpu1"], 90)


if __name__ == "__main__":
    unittest.main()
