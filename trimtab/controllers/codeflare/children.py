"""A wrapper's items in the cluster: creating them, looking at them and removing them."""

from contextlib import suppress
from http import HTTPStatus

from trimtab import AlreadyExists, ApiError, Context, Fault, Invalid, NotFound, Reader, View
from trimtab.controllers.codeflare.keys import ADMITTED_AT
from trimtab.controllers.codeflare.models import AppWrapper, Item
from trimtab.controllers.codeflare.progress import completion_words, is_done
from trimtab.controllers.codeflare.status import admitted_at
from trimtab.controllers.codeflare.templates import ITEMS, identity_of, rendered
from trimtab.controllers.codeflare.times import as_text
from trimtab.controllers.codeflare.validation import check_templates

REFUSALS = (HTTPStatus.BAD_REQUEST, HTTPStatus.FORBIDDEN, HTTPStatus.UNPROCESSABLE_ENTITY)
"""Of what was asked, and not of the moment."""
_WORTH_RETRYING = (
    HTTPStatus.UNAUTHORIZED,
    HTTPStatus.REQUEST_TIMEOUT,
    HTTPStatus.CONFLICT,
    HTTPStatus.TOO_MANY_REQUESTS,
)


class CannotCreate(Exception):
    """Trying again would not help."""


def create_all(wrapper: AppWrapper, ctx: Context) -> bool:
    """In order. False if one must wait for an object of its name to go."""
    try:
        check_templates(wrapper)
        if not wrapper.status.first_dispatched:
            refuse_typos(wrapper, ctx)
        return all(_create(item, wrapper, ctx) for item in wrapper.items)
    except Invalid as error:
        raise CannotCreate(str(error)) from None
    except ApiError as error:
        if error.outcome_unknown or error.status in _WORTH_RETRYING:
            raise
        raise CannotCreate(str(error)) from None


def refuse_typos(wrapper: AppWrapper, reader: Reader) -> None:
    """Raises `Invalid`. A typo in an item of a custom kind shows only as that is created."""
    for position, item in enumerate(wrapper.items):
        identity, path = identity_of(item.template), f"{ITEMS}[{position}].generictemplate"
        with suppress(NotFound):
            kind = reader.kind(identity.api_version, identity.kind)
            if faults := reader.unknown_fields(kind.from_json(item.template)):
                raise Invalid(Fault(f"{path}.{each.field}", each.problem) for each in faults)


def _create(item: Item, wrapper: AppWrapper, ctx: Context) -> bool:
    identity = identity_of(item.template)
    kind = ctx.kind(identity.api_version, identity.kind)
    if not kind.kind.namespaced:
        raise CannotCreate(f"{identity.kind} is not a namespaced kind")
    admission = as_text(admitted_at(wrapper.status))
    try:
        # One that ran while unknown fields were dropped must outlast an eviction.
        is_new = not wrapper.status.first_dispatched
        ctx.create(kind.from_json(rendered(item, wrapper, admission)), strict=is_new)
    except AlreadyExists:
        holder = ctx.get(kind, identity.name, live=True)
        if holder is None or holder.terminating or holder.is_leftover_of(wrapper):
            return False
        if holder.owner_uid != wrapper.uid:
            taken = f"{identity.kind} {identity.name} exists, and is not this AppWrapper's"
            raise CannotCreate(taken) from None
        if holder.annotations.get(ADMITTED_AT, admission) != admission:
            # It was admitted again before any pass had seen it evicted.
            ctx.delete(holder)
            return False
    return True


def all_done(wrapper: AppWrapper, ctx: Context) -> bool:
    """Never, if no item says how it completes."""
    judged = [item for item in wrapper.items if completion_words(item)]
    return bool(judged) and all(
        (live := _owned(item, wrapper, ctx)) and is_done(item, live.to_json()) for item in judged
    )


def remove_all(wrapper: AppWrapper, ctx: Context) -> None:
    def remove(item: Item) -> None:
        try:
            if live := _owned(item, wrapper, ctx):
                ctx.delete(live)
        except ApiError as error:
            # A kind that is forbidden to us is why the wrapper failed, and we made none of it.
            if not (error.status == HTTPStatus.FORBIDDEN and wrapper.status.state == "Failed"):
                raise

    ctx.parallel(remove, wrapper.items)


def _owned(item: Item, wrapper: AppWrapper, ctx: Context) -> View | None:
    identity = identity_of(item.template)
    try:
        kind = ctx.kind(identity.api_version, identity.kind)
        live = ctx.get(kind, identity.name, live=True) if kind.kind.namespaced else None
    except (NotFound, Invalid):
        return None
    except ApiError as error:
        if error.status == HTTPStatus.METHOD_NOT_ALLOWED:  # Such as a Binding, which is not stored.
            return None
        raise
    return live if live and live.owner_uid == wrapper.uid else None
