"""--report and --dot as files: their markup, and their figures against ones worked out by hand."""

import re
import unittest
from html.parser import HTMLParser

from report_cases import HOSTILE, MB, MS, ReportTest
from support import CHAINS, HEADS, ONE_STEP, TITAN, TWO_CPUS, parse_json


class Page(HTMLParser):
    """The tags of a page, the text of its verdict, and its blocks of data by name."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.blocks, self.verdict, self.attributes = [], {}, None, {}
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes = dict(attrs)

    def handle_endtag(self, tag):
        self.attributes = {}

    def handle_data(self, data):
        if "data-block" in self.attributes:
            self.blocks.setdefault(self.attributes["data-block"], []).append(parse_json(data))
        elif self.attributes.get("id") == "verdict":
            self.verdict = data


class Report(ReportTest):
    def test_names_add_no_markup(self):
        plain = Page(self.report("place", *self.relay("last"))[1])
        for name in [HOSTILE, "<!--<script>", "</pre></title>&lt;", '\\"\u2028é']:
            with self.subTest(name=name):
                page = Page(self.report("place", *self.relay(name))[1])
                self.assertEqual(page.tags, plain.tags)
                self.assertEqual(page.blocks["graph"][0]["nodes"][-1][0], name)

    def test_link_load_and_memory_are_as_worked_out(self):
        (plan,) = Page(self.report("place", *self.relay())[1]).blocks["plan"]
        self.assertEqual(plan["step_ns"], 40 * MS)
        there, back = plan["links"]
        self.assertEqual((there["bytes"], there["copies"], back["bytes"]), (4 * MB, 1, 0))
        self.assertAlmostEqual(there["share"], 4 / 40)
        gpu0, gpu1 = (device["memory"]["levels"] for device in plan["devices"])
        self.assertEqual(gpu0, [0, 4 * MB, 14 * MS, 0])
        self.assertEqual(gpu1, [10 * MS, 4 * MB, 14 * MS, 6 * MB, 20 * MS, 2 * MB, 40 * MS, 0])

    def test_live_values_fit_in_what_is_set_aside(self):
        for words in [
            ("compare", *HEADS, *TITAN),
            ("compare", *CHAINS, *TITAN, "--objective", "throughput"),
            ("scale", *HEADS, "--loss", "mse", "--machine", "2xT4"),
        ]:
            result, path = self.report(*words, "--effort", "quick")
            page = Page(path)
            self.assertEqual(page.verdict, result["verdict"])
            self.assertEqual(len(page.blocks["plan"]), len(result["rows"]))
            for plan in page.blocks["plan"]:
                for memory in (device["memory"] for device in plan.get("devices", [])):
                    fixed = memory["resident_bytes"] + memory["overhead_bytes"]
                    live = memory["levels"][1::2] or [0]
                    self.assertLessEqual(fixed + max(live), memory["peak_bytes"], words)
                    self.assertEqual((min(live), live[-1]), (0, 0))

    def test_a_run_has_its_measured_step(self):
        result, path = self.report("run", *CHAINS, *TWO_CPUS, *ONE_STEP)
        (plan,) = Page(path).blocks["plan"]
        self.assertEqual(plan["timings"]["step_ns"], result["measured_ns"])
        self.assertEqual(len(plan["measured"]["times"]), 2 * len(result["steps"]))
        self.assertNotEqual(plan["measured"]["times"], plan["predicted"]["times"])


class Dot(ReportTest):
    def test_nodes_have_their_devices_colours_and_crossings_their_sizes(self):
        text = self.command("place", *self.relay('"a\\N&lt;'), "--dot").stdout
        nodes = re.findall(r'^  n\d \[label="(.*)", fillcolor="(#\w+)"\];$', text, re.MULTILINE)
        labels, colours = zip(*nodes, strict=True)
        self.assertEqual(
            labels,
            (
                r"first\nopaque on gpu0",
                r"second\nopaque on gpu1",
                r"\"a\\N&amp;lt;\nopaque on gpu1",
            ),
        )
        self.assertNotEqual(colours[0], colours[1])
        self.assertEqual(colours[1], colours[2])
        edges = re.findall(r'n(\d) -> n(\d)(?: \[label=" (.*?)")?', text)
        self.assertEqual(edges, [("0", "1", "3.81 MiB"), ("1", "2", "")])
        self.assertIn("40.0 ms a step, predicted", text)


if __name__ == "__main__":
    unittest.main()
