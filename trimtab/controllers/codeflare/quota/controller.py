"""The part that watches QuotaSubtrees."""

from trimtab import Controller
from trimtab.controllers.codeflare.controller import wrappers
from trimtab.controllers.codeflare.quota.models import QuotaSubtree

subtrees = Controller("codeflare-quota", QuotaSubtree, parent=wrappers)
