"""One object's story, for people."""

from collections.abc import Iterator

from trimtab.inspection.explain import Account, Explanation
from trimtab.inspection.text import LOOP_ADVICE, lines, table
from trimtab.inspection.units import age, duration
from trimtab.kube.codec import JSON
from trimtab.store.history import Pass


def show_explanation(explanation: Explanation) -> str:
    where = f" in {explanation.namespace}" if explanation.namespace else ""
    heading = [f"{explanation.kind} {explanation.name}{where}"]
    heading += [f"Owned by {explanation.owner}"] if explanation.owner else []
    heading += ["It is paused."] if explanation.paused and not explanation.controllers else []
    heading += (f"! {each}" for each in explanation.problems)
    return "\n\n".join([lines(heading), *map(_account, explanation.controllers)])


def _account(account: Account) -> str:
    summary = [f"{account.controller}: {account.state}: {account.why}."]
    summary += [f"It is stuck: {account.stuck}"] if account.stuck else []
    if account.rewrites is not None:
        field = account.rewrites or "a field"
        summary += [f"It is in a hot loop: each reconcile rewrites {field}", LOOP_ADVICE]
    summary += [f"It says: {account.note}."] if account.note else []
    rows = (
        (age(each.at), each.result, duration(each.seconds), each.worker, each.id, each.cause)
        for each in account.reconciles
    )
    header, *listed = table(["AGE", "RESULT", "TOOK", "WORKER", "ID", "CAUSE"], rows).split("\n")
    passes = (
        text
        for line, each in zip(listed, account.reconciles, strict=True)
        for text in (line, *_details(each))
    )
    return lines([*summary, *(["", header] if listed else []), *passes])


def _details(each: Pass) -> Iterator[str]:
    yield from (f"  {_write(write)}" for write in each.writes)
    if unlisted := each.write_count - len(each.writes):
        yield f"  {unlisted} more writes" if each.writes else f"  {unlisted} writes, sealed"
    if each.error or each.reason:
        named = each.error.startswith(each.reason)
        yield "  error: " + ": ".join(filter(None, ["" if named else each.reason, each.error]))
    if each.location:
        yield f"  at {each.location}"


def _write(write: JSON) -> str:
    fields = f": {', '.join(write['fields'])}" if write.get("fields") else ""
    failed = f" (failed: {write['failed']})" if "failed" in write else ""
    target = f"{write['kind']} {write['object'].removeprefix('/')}"
    where = f" in {write['context']}" if "context" in write else ""
    return f"{write['verb']} {target}{where}{fields}{failed}"
