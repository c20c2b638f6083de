"""Loads the compiled engine, or says what it lacks."""

import importlib.util
import os
import re
import sys
from pathlib import Path

_PACKAGE_OF_LIBRARY = {
    "libblosc": "libblosc-dev",
    "libfmt": "libfmt-dev",
    "libhdf5": "libhdf5-dev",
    "libhwy": "libhwy-dev",
    "libicuuc": "libicu-dev",
    "liblzf": "liblzf-dev",
    "libmatio": "libmatio-dev",
    "libsndfile": "libsndfile1-dev",
    "libtomlplusplus": "libtomlplusplus-dev",
    "libzip": "libzip-dev",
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


def _prefer_packaged_clingo() -> None:
    """clingo's own wheel holds the whole library in its extension."""
    package = importlib.util.find_spec("clingo")
    for folder in (package and package.submodule_search_locations) or []:
        for library in Path(folder).glob("_clingo*.so"):
            core.prefer_clingo(str(library))


def _offer_packaged_nvrtc() -> None:
    """pip puts NVIDIA's libraries for CUDA 13 and for CUDA 12 where no loader looks."""
    roots = [Path(entry, "nvidia").absolute() for entry in sys.path]
    folders = [root / package / "lib" for root in roots for package in ("cu13", "cuda_nvrtc")]
    core.add_nvrtc_folders([folder for folder in folders if os.path.isdir(folder)])


_prefer_packaged_clingo()
_offer_packaged_nvrtc()

__all__ = ["core"]
