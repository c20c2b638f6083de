"""The engine's messages name the command's flags. In Python they name the same things here."""

import contextlib
import re
from collections.abc import Iterator, Mapping

_AS_ARGUMENT = {
    "--columns": "columns=",
    "--crop": "Binning(crop=)",
    "--downsample": "Binning(downsample=)",
    "--dt": "dt=",
    "--index-base": "index_base=",
    "--labels": "labels=",
    "--rule": "compile(rule=)",
    "--sample": "sample=",
    "--sensor": "Binning(sensor=)",
    "--time-unit": "time_unit=",
    "--variable": "variable=",
}


def without_flags(message: str, terms: Mapping[str, str] | None = None) -> str:
    """`terms` are for flags that stand for something else in the caller."""
    instead = {**_AS_ARGUMENT, **(terms or {})}
    message = re.sub(r"(?<!\S)--[a-z0-9-]+", lambda flag: instead.get(flag[0], flag[0]), message)
    return re.sub(r"(?<=[a-z]=) (?=\d)", "", message)  # As in "index_base=1".


@contextlib.contextmanager
def errors_without_flags(terms: Mapping[str, str] | None = None) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        error.args = (without_flags(str(error), terms),)
        raise
