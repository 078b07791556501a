"""`selftest` on the double: it passes where all is well, and finds what is not."""

import json
import unittest

from support import CommandTest, double


def failures(result):
    return {check["name"]: check["problem"] for check in result["checks"] if not check["passed"]}


class OnDouble(CommandTest):
    def test_a_lone_gpu_passes_as_two_logical_devices(self):
        result = self.json("selftest", env=double(devices=1, report="report.json"))
        counts = json.loads((self.folder / "report.json").read_text())
        self.assertGreater(counts["graph_launches"], 0)
        self.assertEqual((result["passed"], failures(result)), (True, {}))
        self.assertLessEqual(
            {"every kernel on gpu0", "gpu1 to gpu0, staged", "replicas in a ring of copies"},
            {check["name"] for check in result["checks"]},
        )
        self.assertIn("CUDA double 0", result["host"]["gpu1"])

    def test_a_corrupting_link_and_a_failing_library_are_each_reported(self):
        env = double(links="1-0=zeros@5000", fail="cudnnCreate:1")
        found = failures(self.json("selftest", status=1, env=env))
        self.assertEqual(list(found), ["windows, in f32 at size 7 on gpu0", "gpu1 to gpu0, direct"])
        self.assertRegex(found["gpu1 to gpu0, direct"], "256 KiB arrived wrong.*IOMMU")

    def test_a_full_gpu_is_reported_once(self):
        (problem,) = failures(self.json("selftest", status=1, env=double(taken_mib=40800))).values()
        self.assertIn("CUDA_VISIBLE_DEVICES", problem)

    def test_an_old_driver_still_gives_a_report(self):
        text = self.command("selftest", status=1, env=double(driver=11040)).stdout
        self.assertRegex(text, r"a driver for 11\.4\n(.*\n)*  finding the devices: .*too old")
        self.assertIn("Paste all of this into a bug report.", text)


if __name__ == "__main__":
    unittest.main()
