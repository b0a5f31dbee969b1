"""Where in an author's code an error was raised. That is no secret, unlike the error's text."""

import sys
import traceback
from pathlib import PurePath
from types import FrameType

LONGEST_LOCATION = 200
_OURS, _SHIPPED = ("trimtab", "tasks", "watchers"), "trimtab.controllers"


def location_of(error: BaseException) -> str:
    """The innermost frame that is neither Trimtab's nor a library's, or else nothing."""
    frames = list(traceback.walk_tb(error.__traceback__))
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
        frames += traceback.walk_tb(error.__traceback__)
    outside = [(frame, line) for frame, line in frames if _package_of(frame)]
    if not outside:
        return ""
    authors = _package_of(outside[0][0])
    frame, line = next(
        (frame, line)
        for frame, line in reversed(outside)
        if _package_of(frame) == authors or not _is_installed(frame)
    )
    return f"{_file_of(frame)}:{line} in {frame.f_code.co_name}"[-LONGEST_LOCATION:]


def _package_of(frame: FrameType) -> str:
    module = str(frame.f_globals.get("__name__", ""))
    if module.startswith(_SHIPPED):
        return _SHIPPED
    top = module.partition(".")[0]
    return "" if top in _OURS or top in sys.stdlib_module_names else top


def _is_installed(frame: FrameType) -> bool:
    folders = PurePath(frame.f_code.co_filename).parts
    return "site-packages" in folders or "dist-packages" in folders


def _file_of(frame: FrameType) -> str:
    """From its top-level package on."""
    package = frame.f_globals.get("__package__") or ""
    depth = package.count(".") + 2 if package else 1
    return "/".join(PurePath(frame.f_code.co_filename).parts[-depth:])
