"""The operator's counters, under its names."""

from trimtab.controllers.jobset.controller import jobsets

_LABELS = ("jobset_name", "namespace")
ENDINGS = {
    "Completed": jobsets.counter("jobset_completed_total", "JobSets that completed", _LABELS),
    "Failed": jobsets.counter("jobset_failed_total", "JobSets that failed", _LABELS),
}
