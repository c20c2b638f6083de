"""The spiketrace command."""

import os
import signal
import sys

from ._native import core


def main() -> int:
    # Python's own handlers would wait until the whole command had returned.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return core.run_command([os.fsencode(word) for word in sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
