"""What `install` would say of a CRD, as part of a plan. Pure."""

from collections.abc import Collection, Iterator

from trimtab.install.conversions import Trial
from trimtab.install.crds.updating import UNCHECKED, Update
from trimtab.plan.report import CrdUpdate


def findings_of(update: Update, allowed: Collection[str]) -> Iterator[CrdUpdate]:
    if update.is_kept and update.differs:
        message = "differs from ours, and would be kept: someone else installed it"
        yield CrdUpdate(crd=update.name, outcome="kept", message=message)
    for loss in update.losses:
        yield CrdUpdate(
            crd=update.name,
            outcome="refused" if update.refuses(loss, allowed) else "allowed",
            message=str(loss),
            field=loss.field,
            objects=loss.count,
            examples=loss.examples,
        )
    for field in update.unchecked:
        message = f"{field} {UNCHECKED}"
        yield CrdUpdate(crd=update.name, outcome="unchecked", message=message, field=field)


def findings_of_trial(trial: Trial) -> Iterator[CrdUpdate]:
    for problem in trial.problems:
        yield CrdUpdate(crd=trial.crd, outcome="refused", message=problem)
    if trial.caveat:
        yield CrdUpdate(crd=trial.crd, outcome="unchecked", message=trial.caveat)
