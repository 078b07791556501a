"""Graphs and machines whose every cost is stated, so that times can be worked out by hand."""

import json

from support import CommandTest, node

MS = 1_000_000


def link(a, b, gb_per_s):
    return {"between": [a, b], "bandwidth": f"{gb_per_s}GB/s", "latency": 0}


class StatedTest(CommandTest):
    def box(self, gpus, *links, host_gb_per_s=1, **gpu_keys):
        """Each GPU has a link of its own to the host, whose sums take next to no time."""
        names = [f"gpu{i}" for i in range(gpus)]
        host = {"name": "cpu0", "flops": "1e6TFLOP/s", "memory_bandwidth": "1e9GB/s"}
        machine = {
            "devices": [host] + [{"name": name, **gpu_keys} for name in names],
            "links": [link("cpu0", name, host_gb_per_s) for name in names] + list(links),
        }
        return "--machine", self.write("box.yaml", json.dumps(machine))

    def ring(self, gpus, gb_per_s, **keys):
        hops = range(gpus if gpus > 2 else 1)
        links = [link(f"gpu{i}", f"gpu{(i + 1) % gpus}", gb_per_s) for i in hops]
        return self.box(gpus, *links, **keys)

    def chain(self, layers, weights="100MB", rate=None, **train):
        """A batch of 8 through layers that take 100 ms forward and 150 ms back."""
        nodes = [node("l0", "input", shape=[8], dtype="bool", **({"rate": rate} if rate else {}))]
        costs = {"time": {"gpu": "100ms"}, "backward_time": {"gpu": "150ms"}}
        for i in range(1, layers + 1):
            nodes.append(node(f"l{i}", "opaque", f"l{i - 1}", weight_bytes=weights, **costs))
        return self.graph(*nodes, train={"loss": f"l{layers}", **train})

    def assert_ms(self, ns, ms):
        self.assertAlmostEqual(ns / MS, ms, delta=0.1)
