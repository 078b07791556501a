"""Links between doubled GPUs that are missing, refused or corrupting, and logical devices."""

import unittest

from support import GPUS_ON_BUS, ONE_STEP, CommandTest, double, node, normal

FAULTS = ("0-1=zeros", "1-0=stale", "0-1=zeros@1048576")


class LinkTest(CommandTest):
    def relay(self, *shape):
        """There and back, through ops that copy and so need no kernel."""
        self.data = normal(*shape)
        graph = self.graph(
            node("x", "input", shape=shape),
            node("sent", "flatten", "x", device="gpu0"),
            node("there", "flatten", "sent", device="gpu1"),
            node("back", "flatten", "there", device="gpu0"),
        )
        return (graph, *self.inputs({"x": self.data}), "--no-fuse", *ONE_STEP)

    def replicas(self):
        layer = node("y", "linear", "x", units=4)
        graph = self.graph(node("x", "input", shape=[2, 4]), layer, train={"loss": "mse"})
        return (graph, "--replicas", 2, "--exchange", "ring", "--backend", "cuda", "--verify")

    def kinds(self, *flags, env):
        paths = self.json("topo", *flags, env=env)["paths"]
        return {(path["from"], path["to"]): path["kind"] for path in paths}


class Discovery(LinkTest):
    def test_a_link_that_corrupts_is_planned_as_staged_with_a_warning(self):
        healthy = self.json("place", self.relay(2, 8)[0], env=double(devices=3))
        unconnected = self.json("place", "graph.yaml", env=double(devices=3, peer=0))
        self.assertGreater(unconnected["predicted_ns"], healthy["predicted_ns"])
        for links in FAULTS:
            with self.subTest(links):
                env = double(devices=3, links=links)
                warning = self.command("topo", env=env).stderr
                self.assertRegex(warning, "Warning: .* between gpu0 and gpu1 corrupt .* IOMMU")
                kinds = self.kinds(env=env)
                self.assertEqual([kinds["gpu1", "gpu0"], kinds["gpu0", "gpu2"]], ["staged", "pcie"])
                self.assertEqual(
                    self.json("place", "graph.yaml", env=env)["steps"], unconnected["steps"]
                )

    def test_so_is_one_that_is_refused_or_one_way(self):
        for links in ("1-0=refused", "1-0=none"):
            with self.subTest(links):
                self.assertEqual(self.kinds(env=double(links=links))["gpu0", "gpu1"], "staged")
                self.assertNotIn("IOMMU", self.command("topo", env=double(links=links)).stderr)

    def test_gpus_that_are_left_out_are_not_tried(self):
        words = ("place", self.relay(2, 8)[0], "--devices", "gpu0,gpu1")
        self.assertNotIn(
            "corrupt", self.command(*words, env=double(devices=3, links="0-2=zeros")).stderr
        )

    def test_an_error_or_a_refusal_stages_the_link_for_that_command_alone(self):
        for call in ("cudaMemcpyPeerAsync", "cudaDeviceEnablePeerAccess"):
            broken, healthy = double(fail=f"{call}:1"), double()
            self.assertEqual(self.kinds(env=broken)["gpu0", "gpu1"], "staged")
            self.assertEqual(self.kinds(env=healthy)["gpu0", "gpu1"], "pcie")

    def test_a_link_that_faults_names_the_flag_that_avoids_it(self):
        words = ("run", *self.relay(2, 8), "--verify")
        done = self.command(*words, status=1, env=double(fail="copy:3"))
        self.assertIn("--no-peer", done.stderr)
        env = double(fail="cudaDeviceEnablePeerAccess:1", links="*-*=zeros")
        self.assertNotRegex(self.command(*words, "--no-peer", env=env).stderr, "peer|corrupt")

    def test_findings_are_kept_until_a_refresh(self):
        broken, healthy = double(links="0-1=zeros"), double()
        self.assertEqual(self.kinds(env=healthy)["gpu0", "gpu1"], "pcie")
        self.assertEqual(self.kinds(env=broken)["gpu0", "gpu1"], "pcie")
        self.assertEqual(self.kinds("--refresh", env=broken)["gpu0", "gpu1"], "staged")


class Runs(LinkTest):
    def test_staged_copies_are_exact_in_one_chunk_or_many(self):
        for seed, columns in enumerate((1, 131072, 131073, 1500001), 1):
            with self.subTest(columns):
                words = (
                    *self.relay(1, columns),
                    "--objective",
                    ("latency", "throughput")[seed % 2],
                )
                outputs = self.outputs(*words, env=double(links="*-*=zeros", seed=seed))
                self.assert_same(outputs["back"], self.data)

    def test_a_run_finds_a_fault_that_its_plan_did_not_know_of(self):
        broken = double(links="1-0=stale")
        self.command("topo", env=double())
        done = self.command("run", *self.relay(2, 8), "--verify", env=broken)
        self.assertRegex(done.stderr, "corrupt data, .* slower than predicted.* IOMMU")
        self.assertIn("--no-nccl", self.error("run", *self.replicas(), status=1, env=broken))

    def test_nccl_is_kept_off_a_link_that_corrupts(self):
        for links, uses_nccl in (("0-1=good", True), ("0-1=zeros", False)):
            steps = self.json("run", *self.replicas(), env=double(links=links))["steps"]
            self.assertEqual(any(step["kind"] == "collective" for step in steps), uses_nccl)


class LogicalDevices(LinkTest):
    def test_they_share_the_first_gpus_memory_and_rates(self):
        for bus in ({}, GPUS_ON_BUS):
            env = {**double(), **bus}
            whole, split = (
                [d for d in self.json("topo", *flags, env=env)["devices"] if d["kind"] == "gpu"]
                for flags in ((), ("--gpu-devices", 4))
            )
            self.assertEqual([gpu["pci"] for gpu in split], [whole[0]["pci"]] * 4)
            self.assertEqual(4 * split[3]["memory_bytes"], whole[0]["memory_bytes"])
            ratio = whole[0]["flops_per_s"]["value"] / split[3]["flops_per_s"]["value"]
            self.assertAlmostEqual(ratio, 4, delta=0.05)

    def test_one_gpu_runs_a_split_graph_and_replicas(self):
        flags = ("--gpu-devices", 2)
        outputs = self.outputs(*self.relay(3, 50), *flags, env=double(devices=1))
        self.assert_same(outputs["back"], self.data)
        done = self.command("run", *self.replicas(), *flags, env=double(devices=1))
        self.assertIn("logical devices on CUDA's device 0", done.stderr)

    def test_they_need_this_machines_gpu(self):
        for flags in (("--machine", "2xT4"), ("--backend", "cpu"), ("--cpu-devices", 2)):
            self.assertIn("--gpu-devices", self.error("topo", "--gpu-devices", 2, *flags))
        message = self.error("topo", "--gpu-devices", 2, status=1, env=double(devices=0))
        self.assertIn("--gpu-devices cannot be used", message)


if __name__ == "__main__":
    unittest.main()
