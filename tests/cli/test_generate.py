"""The man page and the completions, as man and the shells take them."""

import os
import pty
import re
import select
import shutil
import subprocess
import unittest

from support import HANG_S, CommandTest

ASK_BASH = """
source completion.bash
COMP_WORDS=(gpu-exec "$@") COMP_CWORD=$#
_gpu_exec
printf '%s\\n' "${COMPREPLY[@]}"
"""


class Generated(CommandTest):
    def generate(self, form, name):
        return self.write(name, self.command("generate", form).stdout)

    def flags_by_command(self):
        listed = self.command("--help").stdout.split("Commands\n")[1].split("\n\n")[0]
        return {
            name: re.findall(r"^  (-\S+)", self.command(name, "--help").stdout, re.MULTILINE)
            for name in re.findall(r"^  (\w+)", listed, re.MULTILINE)
        }

    def tool(self, *words):
        done = subprocess.run(words, cwd=self.folder, capture_output=True, text=True, check=True)
        self.assertEqual(done.stderr, "")
        return done.stdout

    def ask_bash(self, *words):
        return self.tool("bash", "-c", ASK_BASH, "bash", *words).strip().splitlines()

    def test_bash_offers_each_commands_flags_and_their_values(self):
        self.generate("bash", "completion.bash")
        self.write("my graph.yaml", "")
        for name, flags in self.flags_by_command().items():
            self.assertEqual(self.ask_bash(name, "-"), flags)
        for words, offered in (
            (("co",), ["compare", "completion.bash"]),
            (("place", "my"), ["my graph.yaml"]),
            (("my graph.yaml", "--veri"), ["--verify"]),
            (("run", "--objective", "t"), ["throughput"]),
            (("run", "--policy", "=", "ro"), ["round-robin"]),
            (("run", "--input", "x", "=", "my"), ["my graph.yaml"]),
            (("topo", "--machine", "dgx1-p"), ["dgx1-p100"]),
            (("run", "--steps", ""), []),
            (("generate", "z"), ["zsh"]),
        ):
            self.assertEqual(self.ask_bash(*words), offered, words)

    @unittest.skipUnless(shutil.which("zsh"), "zsh is not installed")
    def test_zsh_completes_a_line(self):
        self.generate("zsh", "_gpu-exec")
        self.write(
            ".zshrc",
            "fpath=($PWD $fpath); autoload compinit; compinit -u -D\n"
            'gpu-exec() { print RAN "$@"; }',
        )
        ours, theirs = pty.openpty()
        env = {**os.environ, "ZDOTDIR": str(self.folder), "TERM": "dumb"}
        with subprocess.Popen(
            ["zsh", "-di"],
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            cwd=self.folder,
            env=env,
            start_new_session=True,
        ) as shell:
            os.write(ours, b"gpu-exec pla\t--obj\tthr\t--mach\tdgx1-p\t--step\t\n")
            seen = b""
            while not re.search(rb"RAN .*\n", seen) and select.select([ours], [], [], HANG_S)[0]:
                seen += os.read(ours, 4096)
            shell.kill()
        os.close(ours)
        os.close(theirs)
        self.assertIn(b"RAN place --objective=throughput --machine=dgx1-p100 --step\r", seen)

    @unittest.skipUnless(shutil.which("groff"), "groff is not installed")
    def test_the_man_page_has_every_flag_and_no_warning(self):
        page = self.generate("man", "gpu-exec.1")
        text = self.tool("groff", "-man", "-ww", "-Tascii", "-P-cbou", page)
        sections = dict(
            re.findall(r"^   gpu-exec (\w+).*\n((?:(?: {4}.*)?\n)*)", text, re.MULTILINE)
        )
        for name, flags in self.flags_by_command().items():
            self.assertEqual(re.findall(r"^ {7}(-\S+)", sections[name], re.MULTILINE), flags)

    def test_another_form_is_refused(self):
        for words in (("generate",), ("generate", "fish")):
            self.assertIn("man bash zsh", self.error(*words))


if __name__ == "__main__":
    unittest.main()
