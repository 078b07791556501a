"""Graphs for the tests of --report and --dot, whose times and sizes can be worked out by hand."""

import json

from support import CommandTest, node

HOSTILE = "</script><b>"
MB = 1_000_000
MS = 1_000_000


def stage(name, *inputs, ms, mb, device):
    return node(name, "opaque", *inputs, time=f"{ms}ms", output_bytes=mb * MB, device=device)


class ReportTest(CommandTest):
    def relay(self, last=HOSTILE):
        """gpu0 computes for 10 ms, 4 MB take 4 ms to gpu1, and that computes for 6 + 20 ms."""
        graph = self.graph(
            stage("first", ms=10, mb=4, device="gpu0"),
            stage("second", "first", ms=6, mb=2, device="gpu1"),
            stage(last, "second", ms=20, mb=0, device="gpu1"),
            name=f"<i>{last}",
        )
        machine = {
            "name": "<!--<script>",
            "devices": [{"name": name, "kind": "gpu"} for name in ["gpu0", "gpu1"]],
            "links": [{"between": ["gpu0", "gpu1"], "bandwidth": "1GB/s", "latency": "0us"}],
        }
        return graph, "--machine", self.write("machine.yaml", json.dumps(machine))

    def report(self, *words):
        """Runs a command, and gives its JSON and the path of its page."""
        return self.json(*words, "--report", "report.html"), self.folder / "report.html"
