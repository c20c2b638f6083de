"""Loads the compiled engine, or says what it lacks."""

import re

_PACKAGE_OF_LIBRARY = {
    "libfmt": "libfmt-dev",
    "libhdf5": "libhdf5-dev",
    "libhwy": "libhwy-dev",
    "libtomlplusplus": "libtomlplusplus-dev",
}

try:
    from . import _core as core
except ImportError as error:
    missing = re.match(r"(lib[a-z0-9]+)\S*(?=: cannot open shared object)", str(error))
    if missing is None or missing[1] not in _PACKAGE_OF_LIBRARY:
        raise
    raise ImportError(
        f"spiketrace needs the system library {missing[0]}, which was not found. "
        f"On Debian or Ubuntu: sudo apt-get install {_PACKAGE_OF_LIBRARY[missing[1]]}"
    ) from error

__all__ = ["core"]
