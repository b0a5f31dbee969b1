"""A drop-in replacement for the JobSet operator. docs/jobset.md lists the differences."""

# Each of these modules registers something. Their order shows in the manifests.
# ruff: noqa: F401, I001
import trimtab.controllers.jobset.controller
import trimtab.controllers.jobset.reconcile
import trimtab.controllers.jobset.metrics
import trimtab.controllers.jobset.placement.controller
import trimtab.controllers.jobset.placement.reconcile
import trimtab.controllers.jobset.placement.admission
import trimtab.controllers.jobset.admission

from trimtab.controllers.jobset.controller import jobsets
from trimtab.controllers.jobset.models import JobSet

__all__ = ["JobSet", "jobsets"]
