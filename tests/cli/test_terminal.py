"""What a person sees: labelled times, and progress on a terminal only."""

import os
import pty
import re
import unittest
from concurrent.futures import ThreadPoolExecutor

from support import CHAINS, TITAN, TWO_CPUS, CommandTest, parse_json

TIME = re.compile(r"\d (ns|us|ms|s)\b")
LABEL = re.compile("predicted|measured", re.IGNORECASE)
ERASE_LINE = "\r\033[K"


def read_until_closed(descriptor):
    shown = b""
    with open(descriptor, "rb", buffering=0) as terminal:
        try:
            while chunk := terminal.read(4096):
                shown += chunk
        except OSError:  # how Linux says that the other end has closed
            pass
    return shown.decode()


class Labels(CommandTest):
    def labels(self, *words):
        """Those in use, once each time has one on its own line or at the head of its table."""
        text = self.command(*words).stdout
        self.assertRegex(text, TIME)
        for paragraph in text.split("\n\n"):
            lines = paragraph.splitlines()
            for line in filter(TIME.search, lines):
                self.assertRegex(lines[0] + line, LABEL)
        return {label.lower() for label in LABEL.findall(text)}

    def test_what_did_not_run_is_only_predicted(self):
        self.assertEqual(self.labels("place", *CHAINS, *TITAN), {"predicted"})
        self.assertEqual(self.labels("compare", *CHAINS, *TITAN), {"predicted"})

    def test_what_ran_has_both(self):
        for command in [("run",), ("compare", "--measure")]:
            self.assertEqual(self.labels(*command, *CHAINS, *TWO_CPUS), {"predicted", "measured"})

    def test_a_verdict_says_which_it_rests_on(self):
        for flags, label in [((), "predicted"), (("--measure",), "measured")]:
            verdict = self.json("compare", *CHAINS, *TWO_CPUS, *flags)["verdict"]
            self.assertEqual(LABEL.findall(verdict), [label])

    def test_run_gives_set_up_first_run_and_steady_state_apart(self):
        text = self.command("run", *CHAINS, *TWO_CPUS, "--steps", 3).stdout
        self.assertRegex(text, r"Set-up +\d.*\nFirst run +\d.*\nSteady step +\d.*median of 3")


class Progress(CommandTest):
    def on_terminal(self, *words, **options):
        """Gives stdout, which is a pipe, and what was sent to the terminal that is stderr."""
        ours, theirs = pty.openpty()
        with ThreadPoolExecutor() as pool:
            shown = pool.submit(read_until_closed, ours)
            try:
                done = self.command(*words, stderr=theirs, **options)
            finally:
                os.close(theirs)
            return done.stdout, shown.result()

    def test_a_terminal_shows_it_and_keeps_only_the_notes(self):
        words = ("compare", *CHAINS, *TWO_CPUS, "--measure", "--json")
        stdout, shown = self.on_terminal(*words)
        self.assertIn("measuring manual: timing steps, 1 of 5", shown)
        left = [line.split(ERASE_LINE)[-1] for line in shown.split("\r\n")]
        self.assertEqual(left, self.command(*words).stderr.split("\n"))
        self.assertIn("verdict", parse_json(stdout))

    def test_an_error_erases_it(self):
        _, shown = self.on_terminal("run", "missing.yaml", status=2)
        self.assertIn(ERASE_LINE + "gpu-exec: cannot read 'missing.yaml'", shown)

    def test_a_pipe_gets_none(self):
        done = self.command("compare", *CHAINS, *TWO_CPUS, "--measure")
        self.assertRegex(done.stderr, r"\A(note: .*\n)*\Z")
        self.assertNotIn("\033", done.stdout + done.stderr)


if __name__ == "__main__":
    unittest.main()
