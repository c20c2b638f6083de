"""The devices of this machine, and the choice of one."""

import json
import os
import subprocess
import sys
from pathlib import Path

from . import _checks
from ._native import core

_START_COMMAND = "import sys, _spiketrace_command; sys.exit(_spiketrace_command.main())"
_SECONDS = 60


def device_options(name: str, threads: int | None, required: bool) -> core.DeviceOptions:
    count = None if threads is None else _checks.integer("threads", threads, bits=32)
    return core.DeviceOptions(
        _checks.text("device", name), count, _checks.flag("require_device", required)
    )


def list_devices() -> dict[str, str]:
    """Returns the devices that a learner can run on here, each with its description.

    It asks from a separate process. Asking from this one would start the GPU's driver, which
    children forked later could then not use.
    """
    if not Path(sys.executable or "").name.lower().startswith("python"):
        return core.list_devices()  # Python is embedded in a program, which must not be run again.
    try:
        listed = subprocess.run(
            [sys.executable, "-c", _START_COMMAND, "devices", "--json"],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
            check=True,
        )
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
        said = (error.stderr or b"").decode(errors="replace").strip()
        raise RuntimeError(
            "the process that lists the devices failed or hung, as a faulty GPU driver can make "
            f"it; run `spiketrace devices` to see why. {said or error}"
        ) from error
    devices = json.loads(listed.stdout.splitlines()[-1])["devices"]
    return {device["name"]: device["description"] for device in devices if device["available"]}
