"""A drop-in replacement for the CodeFlare operator. docs/codeflare.md lists the differences."""

from trimtab.controllers.codeflare import guard
from trimtab.controllers.codeflare.controller import wrappers
from trimtab.controllers.codeflare.instascale import scaling
from trimtab.controllers.codeflare.models import AppWrapper
from trimtab.controllers.codeflare.queueing import admission
from trimtab.controllers.codeflare.quota import subtrees
from trimtab.controllers.codeflare.quota.models import QuotaSubtree

__all__ = ["AppWrapper", "QuotaSubtree", "admission", "guard", "scaling", "subtrees", "wrappers"]
