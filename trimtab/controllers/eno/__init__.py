"""A drop-in replacement for Eno. docs/eno.md lists the differences."""

# Each of these modules registers something. Their order shows in the manifests.
# ruff: noqa: F401, I001
import trimtab.controllers.eno.controller
import trimtab.controllers.eno.reconcile
import trimtab.controllers.eno.admission
import trimtab.controllers.eno.metrics
import trimtab.controllers.eno.watchdog
import trimtab.controllers.eno.namespaces
import trimtab.controllers.eno.inputs.controller
import trimtab.controllers.eno.inputs.reconcile
import trimtab.controllers.eno.slices.controller
import trimtab.controllers.eno.slices.reconcile
import trimtab.controllers.eno.symphonies.controller
import trimtab.controllers.eno.symphonies.reconcile
import trimtab.controllers.eno.symphonies.admission
import trimtab.controllers.eno.synthesis.controller
import trimtab.controllers.eno.synthesis.reconcile
import trimtab.controllers.eno.synthesis.garbage_collection
import trimtab.controllers.eno.synthesis.scheduler
import trimtab.controllers.eno.synthesis.metrics

from trimtab.controllers.eno.controller import compositions
from trimtab.controllers.eno.models import Composition, ResourceSlice, Symphony, Synthesizer

__all__ = ["Composition", "ResourceSlice", "Symphony", "Synthesizer", "compositions"]
