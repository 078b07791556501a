"""Device maps and split points, given to the libraries that are to use them."""

import copy
import tempfile
import unittest
import warnings
from functools import partial
from unittest import mock

import gpu_exec as gx
import torch
import transformers
from accelerate import dispatch_model
from accelerate.utils import check_device_map
from gpu_exec.torch import cost_map
from gpu_exec.torch.maps import in_own_numbering
from models import cnn, gpt2, llama, tokens
from torch import nn
from torch._subclasses import FakeTensorMode
from torch.distributed.pipelining import pipeline
from transformers.integrations.accelerate import expand_device_map


def pair(gpu0_bytes, gpu1_bytes):
    """The second GPU is the faster."""
    rates = {"memory_bandwidth": "100GB/s", "launch": 0, "issue": 0}
    return {
        "devices": [
            {"name": "cpu0"},
            {"name": "gpu0", "memory": int(gpu0_bytes), "flops": "1TFLOP/s", **rates},
            {"name": "gpu1", "memory": int(gpu1_bytes), "flops": "2TFLOP/s", **rates},
        ],
        "links": [{"between": ["cpu0", gpu], "bandwidth": "10GB/s"} for gpu in ("gpu0", "gpu1")],
    }


def size_of(model):
    return sum(parameter.nbytes for parameter in model.parameters())


def too_small_for(model):
    return pair(0.75 * size_of(model), 0.75 * size_of(model))


def move_fake_tensor(module, name, device, **_):
    """In place of accelerate's function, which cannot construct a fake parameter."""
    holder, _, leaf = name.rpartition(".")
    holder = module.get_submodule(holder)
    moved = getattr(holder, leaf).to(device)
    is_parameter = leaf in holder._parameters
    setattr(holder, leaf, nn.Parameter(moved, requires_grad=False) if is_parameter else moved)


def dispatch_on_fake_gpus(make, entries, example):
    """Runs a model under accelerate's hooks. Fake tensors need no GPU, but refuse to mix devices.

    Returns the devices that its parameters were on.
    """
    mover = mock.patch("accelerate.hooks.set_module_tensor_to_device", move_fake_tensor)
    with FakeTensorMode(allow_non_fake_inputs=True), mover, torch.no_grad():
        model = dispatch_model(make().eval(), entries)
        model(example)
    return {str(parameter.device) for parameter in model.parameters()}


class Spares(nn.Module):
    """Has a parameter outside every layer, and tensors that `forward` never reads."""

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(*(nn.Linear(256, 256) for _ in range(4)))
        self.shift = nn.Parameter(torch.zeros(256))
        self.spare = nn.Linear(256, 512)
        self.twin = nn.Linear(256, 256, bias=False)
        self.twin.weight = self.layers[3].weight
        self.register_buffer("steps", torch.zeros(1))

    def forward(self, x):
        return self.layers(x) + self.shift


class Skip(nn.Module):
    def __init__(self):
        super().__init__()
        self.wide, self.narrow = nn.Linear(256, 512), nn.Linear(512, 256)

    def forward(self, x):
        return x + self.narrow(self.wide(x))


class Scaled(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.ModuleList(nn.Bilinear(256, 2, 256) for _ in range(4))
        self.register_buffer("table", torch.ones(1, 2))

    def forward(self, x):
        for block in self.blocks:
            x = block(x, self.table)
        return x


class Maps(unittest.TestCase):
    def test_transformers_takes_a_map_made_on_the_meta_device(self):
        cases = [
            (gpt2, {"n_layer": 4, "n_embd": 64}, "transformer.h"),
            (llama, {"num_hidden_layers": 4, "hidden_size": 64}, "model.layers"),
        ]
        for make, sizes, stack in cases:
            with self.subTest(stack):
                with torch.device("meta"):
                    empty = make(**sizes)
                chosen = gx.device_map(empty, tokens(1, 2), too_small_for(empty))
                self.assertEqual(set(chosen.values()), {0, 1})
                blocks = {key for key in chosen if key.startswith(stack)}
                self.assertEqual(blocks, {f"{stack}.{i}" for i in range(4)})
                with warnings.catch_warnings():
                    warnings.simplefilter("error")
                    check_device_map(empty, chosen)
                homes = expand_device_map(chosen, list(empty.state_dict()))
                for tied, source in empty.all_tied_weights_keys.items():
                    self.assertEqual(homes[tied], homes[source])
                used = dispatch_on_fake_gpus(partial(make, **sizes), chosen, tokens())
                self.assertEqual(used, {"cuda:0", "cuda:1"})
                self.assert_loads_and_runs(make(**sizes).eval(), chosen)

    def assert_loads_and_runs(self, model, chosen):
        """With no GPU, the host's memory stands for the first one and the disk for the second."""
        stand_ins = {key: ("cpu", "disk")[index] for key, index in chosen.items()}
        ids = tokens()
        with tempfile.TemporaryDirectory() as folder:
            model.save_pretrained(folder)
            loaded = transformers.AutoModelForCausalLM.from_pretrained(
                folder, device_map=stand_ins, offload_folder=folder
            )
            self.assertEqual(loaded.hf_device_map, stand_ins)
            torch.testing.assert_close(loaded(ids).logits, model(ids).logits)

    def test_a_model_that_fits_stays_on_the_faster_gpu(self):
        model = nn.Sequential(*(nn.Linear(512, 512) for _ in range(4)))
        x, machine = torch.empty(512, 512), pair(2**30, 2**30)
        chosen = gx.device_map(model, x, machine)
        self.assertEqual(chosen, dict.fromkeys("0123", 0))
        self.assertEqual(chosen.environment["CUDA_VISIBLE_DEVICES"], "1")
        self.assertEqual(copy.deepcopy(chosen), chosen)

        # Halves, one after the other: two layers take twice as long, and x goes through the host.
        halves = cost_map(gx.from_torch(model, x), {"": 1, "0": "cuda:0", "1": 0}, machine)
        layer_ns, copy_ns = 2 * 512**3 / 2e3, x.nbytes / 10
        extra_ns = halves.predicted_ns - chosen.plan.predicted_ns
        self.assertAlmostEqual(extra_ns / (2 * layer_ns + copy_ns), 1, delta=0.01)

    def test_a_residual_sum_finds_its_operands_on_one_device(self):
        def make():
            return nn.Sequential(*(Skip() for _ in range(4)))

        x = torch.empty(1, 256)
        with self.assertRaisesRegex(RuntimeError, "device"):
            dispatch_on_fake_gpus(make, {"0.wide": 0, "0.narrow": 1, "1": 1, "2": 1, "3": 1}, x)
        self.assertIn("no_split=['Skip']", gx.from_torch(make(), x).assumptions[0])
        for no_split in (), Skip:
            chosen = gx.device_map(make(), x, too_small_for(make()), no_split=no_split)
            self.assertEqual(dispatch_on_fake_gpus(make, chosen, x), {"cuda:0", "cuda:1"})

    def test_a_table_that_is_passed_to_each_block_does_not_tie_them(self):
        x = torch.empty(1, 256)
        chosen = gx.device_map(Scaled(), x, too_small_for(Scaled()))
        self.assertEqual(dispatch_on_fake_gpus(Scaled, chosen, x), {"cuda:0", "cuda:1"})

    def test_a_lone_layer_is_mapped_as_a_whole(self):
        chosen = gx.device_map(nn.Linear(512, 512), torch.empty(512, 512), "1xT4")
        self.assertEqual(chosen, {"": 0})

    def test_tensors_outside_the_export_get_devices_and_room(self):
        model, x = Spares(), torch.empty(1, 256)
        chosen = gx.device_map(model, x, too_small_for(model))
        with self.assertWarnsRegex(UserWarning, "do not match any submodules"):
            check_device_map(model, chosen)
        self.assertEqual({chosen["twin"], chosen["shift"]}, {chosen["layers.3"]})
        homes = expand_device_map(chosen, list(model.state_dict()))
        for gpu in 0, 1:
            held = sum(p.nbytes for name, p in model.named_parameters() if homes[name] == gpu)
            self.assertLess(held, 0.75 * size_of(model))

        graph = gx.from_torch(model, x)
        self.assertRegex(graph.assumptions[0], f"{size_of(model.spare):,} bytes are not counted")
        plan = gx.place(graph, pair(0.4 * size_of(model), 0.4 * size_of(model)), by_module=True)
        self.assertIn("spare", plan.device_map)
        self.assertEqual(plan.device_map["shift"], 0)

    def test_the_models_own_parameter_is_read_where_accelerate_puts_it(self):
        def make():
            model = Spares()
            del model.spare, model.twin
            return model

        x = torch.empty(1, 256)
        chosen = gx.device_map(make(), x, too_small_for(make()))
        self.assertEqual(dispatch_on_fake_gpus(make, chosen, x), {"cuda:0", "cuda:1"})

    def test_a_sum_with_the_input_and_pytorchs_encoder_run_under_their_maps(self):
        class AroundAll(nn.Module):
            def __init__(self):
                super().__init__()
                self.layers = nn.Sequential(*(nn.Linear(256, 256) for _ in range(4)))

            def forward(self, x):
                return x + self.layers(x)

        def encoder():
            layer = nn.TransformerEncoderLayer(256, 4, 512, batch_first=True)
            return nn.TransformerEncoder(layer, 5).eval()

        x = torch.empty(1, 2, 256)
        for make in AroundAll, encoder:
            chosen = gx.device_map(make(), x, too_small_for(make()))
            self.assertEqual(dispatch_on_fake_gpus(make, chosen, x), {"cuda:0", "cuda:1"})

    def test_no_split_names_the_modules_of_a_map(self):
        model, images = cnn(), torch.empty(1, 3, 20, 20)
        whole = gx.from_torch(model, images, no_split="Residual")
        self.assertIn("2", gx.place(whole, "1xT4", by_module=True).device_map)
        self.assertIn("2.conv", gx.device_map(model, images, "1xT4"))
        with self.assertRaisesRegex(ValueError, "all of '2', which is placed whole"):
            cost_map(whole, {"0": 0, "1": 0, "2.conv": 0}, "1xT4")

    def test_a_map_for_this_process_keeps_its_numbering(self):
        entries = {"a": 0, "b": 1, "c": "cpu"}
        self.assertEqual(in_own_numbering(entries, "2,0", None), {"a": 2, "b": 0, "c": "cpu"})
        self.assertEqual(in_own_numbering(entries, "5,7", "7,3,5"), {"a": 2, "b": 0, "c": "cpu"})


class Pipelines(unittest.TestCase):
    def test_pipeline_takes_the_split_spec_and_gives_the_same_outputs(self):
        model, ids = llama(num_hidden_layers=4, use_cache=False).eval(), tokens()
        expected = model(ids).logits
        graph = gx.from_torch(model, ids)
        plan = gx.place(graph, pair(2**30, 2**30), by_module=True, objective="throughput")
        self.assertIsNone(plan.device_map)
        (point,) = plan.split_spec
        pipe = pipeline(model, (ids,), split_spec=plan.split_spec)
        self.assertEqual(pipe.num_stages, 2)
        self.assertIn(point, dict(pipe.get_stage_module(1).named_modules()))
        torch.testing.assert_close(pipe(ids)[0], expected)
