"""One wrapper's reconcile: create its items once it is admitted, and follow them to the end.

Who is admitted is decided for all wrappers at once, in `queueing`.
"""

from collections.abc import Sequence

from trimtab import Context, Pod, Requeue, Unapproved
from trimtab.controllers.codeflare import children, keys
from trimtab.controllers.codeflare.controller import pods_by_tie, wrappers
from trimtab.controllers.codeflare.models import AppWrapper
from trimtab.controllers.codeflare.pods import belonging_to, has_untemplated_custom_item, ties_to
from trimtab.controllers.codeflare.progress import CHECK_SECONDS, Observed, advance
from trimtab.controllers.codeflare.status import (
    HOLDING_COMPLETION,
    UNAPPROVED,
    Draft,
    admitted_at,
    since,
)

NAME_TAKEN_SECONDS = 1


@wrappers.reconcile
def reconcile(wrapper: AppWrapper, ctx: Context) -> Requeue | None:
    if not wrapper.admitted:
        if admitted_at(wrapper.status) and wrapper.status.state != "Completed":
            children.remove_all(wrapper, ctx)
        if wrapper.waiting:
            _require_approval(wrapper, ctx)
        return None
    if wrapper.status.state in ("Running", HOLDING_COMPLETION.type):
        return _follow(wrapper, ctx)
    return _dispatch(wrapper, ctx)


def _require_approval(wrapper: AppWrapper, ctx: Context) -> None:
    try:
        ctx.author(wrapper)
    except Unapproved as error:
        if since(wrapper.status, UNAPPROVED) is None:
            draft = Draft(wrapper, ctx.now.timestamp())
            draft.enter_queue(ctx.now.timestamp())
            draft.take(UNAPPROVED.saying(str(error)))
            ctx.set_status(wrapper, draft.status)
        raise


def _dispatch(wrapper: AppWrapper, ctx: Context) -> Requeue | None:
    ctx.author(wrapper)
    ctx.confirm_current(wrapper)  # It may no longer be admitted.
    draft = Draft(wrapper, ctx.now.timestamp())
    try:
        if not children.create_all(wrapper, ctx):
            return Requeue(after=NAME_TAKEN_SECONDS)
        draft.start()
    except children.CannotCreate as problem:
        draft.fail(str(problem))
    ctx.set_status(wrapper, draft.status)
    return None


def _follow(wrapper: AppWrapper, ctx: Context) -> Requeue | None:
    now, check = ctx.now.timestamp(), f"checked:{wrapper.uid}"
    seen = Observed(
        pods=_cached_pods(wrapper, ctx),
        items_done=wrapper.status.state != "Running" or children.all_done(wrapper, ctx),
        last_check=ctx.shared(check) if wrapper.spec.scheduling.min_available else None,
    )
    progress = advance(wrapper, seen, now)
    if not progress.status.admitted:
        # This cannot be undone, so it must not rest on a cache that lags.
        progress = advance(wrapper, seen._replace(pods=_live_pods(wrapper, ctx)), now)

    ctx.set_status(wrapper, progress.status)
    if progress.passed_check:
        ctx.share(check, now, seconds=2 * CHECK_SECONDS)
    return None if progress.look_again_in is None else Requeue(after=progress.look_again_in)


def _cached_pods(wrapper: AppWrapper, ctx: Context) -> Sequence[Pod]:
    ties = ties_to(wrapper)
    return belonging_to(wrapper, (pod for tie in ties for pod in ctx.find(pods_by_tie, tie)))


def _live_pods(wrapper: AppWrapper, ctx: Context) -> Sequence[Pod]:
    labels = {} if has_untemplated_custom_item(wrapper) else {keys.WRAPPER: wrapper.name}
    return belonging_to(wrapper, ctx.list(Pod, labels, live=True))
