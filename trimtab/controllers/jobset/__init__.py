"""A drop-in replacement for the JobSet operator. docs/jobset.md lists the differences."""

from trimtab.controllers.jobset import placement, webhooks
from trimtab.controllers.jobset.controller import jobsets
from trimtab.controllers.jobset.models import JobSet

__all__ = ["JobSet", "jobsets", "placement", "webhooks"]
