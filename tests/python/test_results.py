"""Comparisons, scalings, notebooks and the command, against the command's own answers."""

import contextlib
import gc
import html.parser
import io
import logging
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import gpu_exec as gx
from examples import FORK, PAIR, ROOT, SMALL, command_json

TWO_HEADS = ROOT / "graphs/two-heads.yaml"

logging.getLogger("gpu_exec").setLevel(logging.ERROR)


class Comparisons(unittest.TestCase):
    def test_it_is_the_commands(self):
        comparison = gx.compare(TWO_HEADS, "2xT4")
        told = command_json("compare", TWO_HEADS, "--machine", "2xT4")
        self.assertEqual(comparison.to_dict(), told)
        self.assertEqual(comparison.verdict, told["verdict"])
        self.assertEqual(list(comparison.rows), [row["policy"] for row in told["rows"]])
        self.assertLessEqual(set(comparison.rows), {"manual", *gx.policies()})

    def test_a_rows_plan_outlasts_its_comparison(self):
        rows = gx.compare(FORK, PAIR).rows
        gc.collect()
        gx.compare(TWO_HEADS, "2xT4")  # it would take over freed memory
        self.assertEqual((rows["auto"].plan.predicted_ns, rows["auto"].predicted_ns), (10_000,) * 2)
        self.assertEqual(rows["single"].plan.predicted_ns, 16_000)
        self.assertIsNone(rows["auto"].measured_ns)

    def test_a_row_that_does_not_fit_has_a_problem(self):
        half = {"op": "opaque", "time": "1ms", "weight_bytes": "10GB", "only_on": "gpu"}
        rows = gx.compare({"nodes": [{"name": name, **half} for name in "ab"]}, "2xT4").rows
        self.assertEqual((rows["single"].plan, rows["single"].predicted_ns), (None, None))
        self.assertIn("gpu0", rows["single"].problem)
        self.assertEqual(set(rows["auto"].plan.placement.values()), {"gpu0", "gpu1"})

    def test_measuring(self):
        comparison = gx.compare(SMALL, measure=True, steps=1, backend="cpu")
        self.assertTrue(all(row.measured_ns > 0 for row in comparison.rows.values()))


class Scalings(unittest.TestCase):
    def test_a_graph_scales_as_under_the_command(self):
        scaling = gx.scale(TWO_HEADS, "2xT4", counts=[1, 2], batch=16, train={"loss": "mse"})
        flags = ["--machine", "2xT4", "--counts", "1,2", "--batch", 16, "--loss", "mse"]
        told = command_json("scale", TWO_HEADS, *flags)
        self.assertEqual(scaling.to_dict(), told)
        self.assertEqual(scaling.rows[2].speed_up, told["rows"][1]["speed_up"])
        self.assertEqual(scaling.rows[2].plan.samples, 32)
        devices = [set(placement.values()) for placement in scaling.rows[2].plan.replicas]
        self.assertCountEqual(devices, [{"gpu0"}, {"gpu1"}])

    def test_a_count_of_parameters_stands_for_a_graph(self):
        times = {1: "315ms", 2: "500ms"}
        scaling = gx.scale(machine="2xT4", parameters=3_000_000, step_time=times, rate="900/s")
        flags = ["--parameters", "3M", "--step-time", "315ms", "--step-time", "2=500ms"]
        told = command_json("scale", "--machine", "2xT4", "--rate", "900/s", *flags)
        self.assertEqual(scaling.to_dict(), told)
        self.assertEqual(scaling.verdict, told["verdict"])
        self.assertIsNone(scaling.rows[1].plan)

    def test_measuring(self):
        scaling = gx.scale(SMALL, counts=[1], measure=True, steps=1, backend="cpu")
        self.assertGreater(scaling.rows[1].measured_ns, 0)

    def test_neither_a_graph_nor_parameters(self):
        with self.assertRaisesRegex(gx.InvalidError, "graph"):
            gx.scale(machine="2xT4")


class Tags(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.found = []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.found.append((tag, dict(attrs)))


class Notebooks(unittest.TestCase):
    def test_each_result_is_its_page_in_one_sandboxed_frame(self):
        name = '"></iframe><b>&amp;'
        graph = {"name": name, "nodes": [SMALL["nodes"][0], {**SMALL["nodes"][1], "name": name}]}
        for result in (
            gx.place(graph, "2xT4"),
            gx.compare(graph, "2xT4"),
            gx.scale(graph, "2xT4"),
            gx.run(graph, backend="cpu"),
        ):
            with self.subTest(type(result).__name__), tempfile.TemporaryDirectory() as folder:
                result.save_report(Path(folder, "page.html"))
                ((tag, attributes),) = Tags(result._repr_html_()).found
                self.assertEqual((tag, attributes["sandbox"]), ("iframe", "allow-scripts"))
                self.assertEqual(attributes["srcdoc"], Path(folder, "page.html").read_text("utf-8"))


class Examples(unittest.TestCase):
    def test_the_manuals_examples_run(self):
        text = (ROOT / "docs/python.md").read_text("utf-8")
        examples = re.findall(r"^```python\n(.*?)^```$", text, flags=re.M | re.S)
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec("".join(examples), {})
        self.assertIn("4 GPUs give", printed.getvalue())


class Command(unittest.TestCase):
    def command(self, *arguments):
        command = [sys.executable, "-m", "gpu_exec", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def test_it_passes_on_arguments_output_and_exit_status(self):
        self.assertEqual(self.command("--version").stdout, f"gpu-exec {gx.__version__}\n")
        self.assertEqual(self.command("check", "no such file.yaml").returncode, 2)


if __name__ == "__main__":
    unittest.main()
