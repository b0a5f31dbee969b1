"""Judges, as a claim ends, whether its key is in a hot loop, and tells people once it is."""

from trimtab.engine import hot_loops
from trimtab.engine.attempts import task_of
from trimtab.engine.hot_loops import Harm, Loop
from trimtab.engine.outcome import Outcome
from trimtab.kube.codec import encode
from trimtab.spec.controller import ControllerSpec
from trimtab.store.claims import Claim
from trimtab.store.seal import Seal

_INCONCLUSIVE = ("conflict", "interrupted", "limited")


def judge(seal: Seal, spec: ControllerSpec, claim: Claim, outcome: Outcome) -> Outcome:
    """Sets the claim's `loop`. If that is hot, the outcome says what was rewritten."""
    is_quiet = not claim.changes[-1] and outcome.result not in _INCONCLUSIVE
    if is_quiet or claim.subject is None:
        claim.loop = None
        return outcome

    def digest(facts: object) -> str:
        return seal.digest(encode(facts, canonical=True))

    kind, earlier = spec.controller.primary, claim.loop
    primary = f"{kind.kind.name} {claim.key}"
    if earlier is None or earlier.spec != digest(task_of(kind, claim.subject)):
        earlier = Loop()
    loop, again = hot_loops.after_claim(earlier, claim.changes, primary, claim.start.at, digest)
    # A retry may well note each attempt. And with no pass to come, a row would stay for nothing.
    goes_on = outcome.result in _INCONCLUSIVE or (outcome.succeeded and outcome.follow_up)
    if not (loop.fields and (goes_on or loop.harm == Harm.PODS)):
        claim.loop = None
        return outcome
    own = (e.after for changes in claim.changes for e in changes if hot_loops.name_of(e) == primary)
    claim.loop = loop._replace(spec=digest(task_of(kind, [claim.subject, *own][-1])))
    if again and loop.is_reported(outcome.result):
        return outcome._replace(rewrote=f"{again.object} {again.field}")
    return outcome
