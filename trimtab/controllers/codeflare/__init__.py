"""A drop-in replacement for the CodeFlare operator. docs/codeflare.md lists the differences."""

# Each of these modules registers something. Their order shows in the manifests.
# ruff: noqa: F401, I001
import trimtab.controllers.codeflare.controller
import trimtab.controllers.codeflare.reconcile
import trimtab.controllers.codeflare.admission
import trimtab.controllers.codeflare.instascale.scaling
import trimtab.controllers.codeflare.queueing.usage
import trimtab.controllers.codeflare.queueing.scheduler
import trimtab.controllers.codeflare.quota.controller
import trimtab.controllers.codeflare.quota.reconcile
import trimtab.controllers.codeflare.quota.admission

from trimtab.controllers.codeflare.controller import wrappers
from trimtab.controllers.codeflare.models import AppWrapper
from trimtab.controllers.codeflare.quota.models import QuotaSubtree

__all__ = ["AppWrapper", "QuotaSubtree", "wrappers"]
