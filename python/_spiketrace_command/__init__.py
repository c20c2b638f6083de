"""Starts the spiketrace command without NumPy and the Python interface, which it does not use, and
whose import takes longer than many commands do."""

import importlib
import importlib.util
import sys


def main() -> int:
    package = importlib.util.find_spec("spiketrace")
    assert package is not None
    sys.modules["spiketrace"] = importlib.util.module_from_spec(package)  # Its __init__ is not run.
    status: int = importlib.import_module("spiketrace.__main__").main()
    return status
