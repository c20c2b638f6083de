"""Finds the user's line, for diagnostics to point at."""

import inspect


def user_line() -> tuple[str, int]:
    frame = inspect.currentframe()
    while frame is not None and _is_ours(frame.f_globals.get("__package__")):
        frame = frame.f_back
    if frame is None:
        return "", 0
    return frame.f_code.co_filename.encode(errors="replace").decode(), frame.f_lineno or 0


def _is_ours(package: object) -> bool:
    return str(package).partition(".")[0] == __package__
