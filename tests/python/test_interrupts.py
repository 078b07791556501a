"""Ctrl-C stops work that would take hours, and the package goes on working."""

import gc
import logging
import os
import signal
import threading
import unittest
import weakref

import gpu_exec as gx
from examples import FORK, PAIR, SMALL

HOURS_OF_SEARCH = {"budget": 1e6}
HOURS_OF_STEPS = {"warmup": 4_000_000_000, "backend": "cpu"}
TANGLE = {
    "nodes": [
        {
            "name": f"n{i}",
            "op": "opaque",
            "inputs": [f"n{j}" for j in sorted({i // 2, i * 2 // 3}) if j < i],
            "time": f"{100 + i * 37 % 91}us",
            "output_bytes": 100_000 + i * 7919,
        }
        for i in range(80)
    ]
}

logging.getLogger("gpu_exec").setLevel(logging.ERROR)


class Interrupts(unittest.TestCase):
    def setUp(self):
        # A test that is run in the background starts with Ctrl-C ignored.
        signal.signal(signal.SIGINT, signal.default_int_handler)

    def assert_the_library_stops_and_still_works(self):
        for thread in threading.enumerate():
            if thread.name == "gpu_exec":
                thread.join()
        self.assertEqual(gx.place(FORK, PAIR).predicted_ns, 10_000)
        self.assertEqual(gx.run(SMALL, backend="cpu").outputs["y"].shape, (4, 2))

    def interrupt(self, work, *arguments, **options):
        """The signal comes a little after the library first reports, so while it is at work."""
        timer = threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT))
        with self.assertRaises(KeyboardInterrupt):
            work(*arguments, progress=lambda *_: timer.ident or timer.start(), **options)
        self.assert_the_library_stops_and_still_works()

    def test_placing(self):
        self.interrupt(gx.place, TANGLE, "4xT4", **HOURS_OF_SEARCH)

    def test_comparing(self):
        self.interrupt(gx.compare, TANGLE, "4xT4", **HOURS_OF_SEARCH)

    def test_scaling(self):
        self.interrupt(gx.scale, TANGLE, "4xT4", counts=[4], replicas=1, **HOURS_OF_SEARCH)

    def test_running(self):
        self.interrupt(gx.place(SMALL, backend="cpu").run, **HOURS_OF_STEPS)

    def test_measuring(self):
        self.interrupt(gx.compare, SMALL, measure=True, **HOURS_OF_STEPS)

    def test_work_that_cannot_stop_at_once_keeps_its_objects_and_not_its_caller(self):
        released = threading.Event()

        def interrupt_and_block(*_):
            os.kill(os.getpid(), signal.SIGINT)
            released.wait()

        plan = gx.place(SMALL, backend="cpu")
        graph = weakref.ref(plan.graph._handle)
        try:
            with self.assertRaises(KeyboardInterrupt):
                plan.run(progress=interrupt_and_block, **HOURS_OF_STEPS)
            del plan
            gc.collect()
            self.assertIsNotNone(graph())
        finally:
            released.set()
        self.assert_the_library_stops_and_still_works()
        gc.collect()
        self.assertIsNone(graph())

    def test_what_a_listener_raises_stops_the_work_and_reaches_the_caller(self):
        def give_up(*_):
            raise TimeoutError

        with self.assertRaises(TimeoutError):
            gx.place(TANGLE, "4xT4", progress=give_up, **HOURS_OF_SEARCH)
        with self.assertRaises(TimeoutError):
            gx.place(SMALL, backend="cpu").run(progress=give_up, **HOURS_OF_STEPS)
        self.assert_the_library_stops_and_still_works()


if __name__ == "__main__":
    unittest.main()
