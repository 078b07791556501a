"""The gpu-exec command, which lies beside the library."""

import os
import signal
import sys
from typing import NoReturn

from ._library import PATH


def main() -> NoReturn:
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    command = PATH.with_name("gpu-exec")
    try:
        os.execv(command, ["gpu-exec", *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"gpu-exec: cannot start {command}: {error.strerror}")


if __name__ == "__main__":
    main()
