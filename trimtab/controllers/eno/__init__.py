"""A drop-in replacement for Eno. docs/eno.md lists the differences."""

from trimtab.controllers.eno import inputs, lifecycle, slices, spelling, symphonies, watchdog
from trimtab.controllers.eno.controller import compositions
from trimtab.controllers.eno.models import Composition, ResourceSlice, Symphony, Synthesizer
from trimtab.controllers.eno.synthesis import pods, scheduler

__all__ = [
    "Composition",
    "ResourceSlice",
    "Symphony",
    "Synthesizer",
    "compositions",
    "inputs",
    "lifecycle",
    "pods",
    "scheduler",
    "slices",
    "spelling",
    "symphonies",
    "watchdog",
]
