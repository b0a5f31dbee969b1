"""A Composition gets its author no read and no write that they lack.

Admission refuses what it can tell is too much. A Synthesizer may come or change later, so the
author's rights are asked again before each input is read and each pod is made.
"""

from collections.abc import Iterator, Sequence

from trimtab import Author, Context, Denied, Key, NotFound, Reader, Unapproved
from trimtab.controllers.eno.lookup import look_up
from trimtab.controllers.eno.models import (
    Binding,
    Composition,
    CompositionSpec,
    Ref,
    Symphony,
    Synthesizer,
)
from trimtab.controllers.eno.settings import EnoSettings
from trimtab.controllers.eno.variations import specs_of

OPEN_VARIABLES = "trimtab/synthesis-env"
"""On a Synthesizer: the variables that any author may set, with commas between."""


def checked_in(spec: CompositionSpec, home: str) -> list[object]:
    return [
        spec.synthesizer.name,
        [[each.key, *each.resource.key] for each in spec.bindings],
        [
            [each.name, each.value or ""]
            for each in sorted(spec.synthesis_env, key=lambda v: v.name)
        ],
        [list(key) for key in needed_elsewhere(spec, home)],
    ]


def asks_for_rights(spec: CompositionSpec, home: str, reader: Reader) -> bool:
    asks = spec.bindings or spec.synthesis_env or needed_elsewhere(spec, home)
    return bool(asks or reader.settings(EnoSettings).remote)


def summary_of(spec: CompositionSpec, home: str) -> str:
    asks = [f"binds {each.resource.key}" for each in spec.bindings]
    asks += (f"sets {each.name}" for each in spec.synthesis_env)
    asks += (f"depends on {key}" for key in needed_elsewhere(spec, home))
    return ", ".join([f"runs {spec.synthesizer.name}", *asks])


def as_checked(symphony: Symphony) -> object:
    """For watches: what a member's approval depends on, beside the Symphony's signature."""
    return [symphony.generation, is_caught_up(symphony)]


def is_checked(settings: EnoSettings) -> bool:
    return settings.guard


def its_symphony(composition: Composition, reader: Reader) -> Symphony | None:
    """Anyone can name an owner, so the Symphony must also ask for this very Composition."""
    symphony = _owner_of(composition, reader)
    return symphony if symphony and _asks_for(symphony, composition) else None


def _owner_of(composition: Composition, reader: Reader, *, live: bool = False) -> Symphony | None:
    owners = composition.metadata.get("ownerReferences") or []
    name = next((each["name"] for each in owners if each["uid"] == composition.owner_uid), "")
    symphony = look_up(reader, Symphony, Key(composition.namespace, name), live=live)
    return symphony if symphony and symphony.uid == composition.owner_uid else None


def _asks_for(symphony: Symphony, composition: Composition) -> bool:
    home = symphony.namespace
    return checked_in(composition.spec, home) in (checked_in(s, home) for s in specs_of(symphony))


def is_caught_up(symphony: Symphony) -> bool:
    return bool(symphony.status and symphony.status.observed_generation == symphony.generation)


def author_of(composition: Composition, ctx: Context) -> Author | None:
    """None for an unchecked one that asks for nothing. Raises `Unapproved` if it does ask."""
    try:
        return ctx.author(composition)
    except Unapproved:
        if asks_for_rights(composition.spec, composition.namespace, ctx):
            raise
        return None


def is_approved(composition: Composition, ctx: Context) -> bool:
    asks = asks_for_rights(composition.spec, composition.namespace, ctx)
    return not asks or ctx.is_approved(composition)


def approval_error(composition: Composition, ctx: Context) -> Unapproved | None:
    try:
        author_of(composition, ctx)
    except Unapproved as error:
        return None if awaits_its_symphony(composition, ctx) else error
    return None


def awaits_its_symphony(composition: Composition, ctx: Context) -> bool:
    """Whether an edit of its Symphony is on its way to it, or to the cache."""
    live, cached = (_owner_of(composition, ctx, live=each) for each in (True, False))
    return live is not None and not (
        cached and live.generation == cached.generation and is_caught_up(live)
    )


def is_trusted(author: Author | None, synthesizer: Synthesizer) -> bool:
    """Whether they may set any variable, and have output written outside their namespace."""
    return author is not None and author.may("use", Synthesizer, name=synthesizer.name)


def check(spec: CompositionSpec, synthesizer: Synthesizer, author: Author, reader: Reader) -> None:
    for _, refusal in forbidden_inputs(spec.bindings, synthesizer, author, reader):
        raise Denied(refusal)
    # A namespace of the same name in another cluster may be anyone's.
    if reader.settings(EnoSettings).remote and not is_trusted(author, synthesizer):
        raise Denied(
            f"spec.synthesizer: {author.name} may not have output written to the remote cluster: "
            f"that takes the verb `use` on Synthesizer {synthesizer.name}"
        )
    opened = {name.strip() for name in synthesizer.annotations.get(OPEN_VARIABLES, "").split(",")}
    closed = [each.name for each in spec.synthesis_env if each.name not in opened]
    # No list of harmful names is ever complete: BASH_ENV, LD_PRELOAD, PATH, NODE_OPTIONS...
    if closed and not is_trusted(author, synthesizer):
        raise Denied(
            f"synthesisEnv: {author.name} may not set {closed[0]}: that takes the verb `use` on "
            f"Synthesizer {synthesizer.name}, or the name in its annotation {OPEN_VARIABLES}"
        )


def forbidden_inputs(
    bindings: Sequence[Binding], synthesizer: Synthesizer, author: Author, reader: Reader
) -> Iterator[tuple[Ref, str]]:
    """Each with the reason. What a Synthesizer binds itself is its own author's choice."""
    bound = {each.key: each.resource.key for each in bindings}
    for ref in synthesizer.spec.refs:
        if (key := bound.get(ref.key)) and not _may_read(author, ref, key, reader):
            what = f"{ref.resource.kind} {key}"
            yield ref, f"the binding {ref.key}: {author.name} may not get {what}"


def _may_read(author: Author, ref: Ref, key: Key, reader: Reader) -> bool:
    try:
        kind = reader.kind(ref.resource.api_version, ref.resource.kind)
    except NotFound:
        # It may be installed, under any plural and in any scope, before the executor reads it.
        return author.may("get", f"*.{ref.resource.group or ''}")
    return author.may("get", kind, namespace=key.namespace, name=key.name)


def needed_elsewhere(spec: CompositionSpec, home: str) -> list[Key]:
    return [each.key for each in spec.depends_on if each.namespace not in (None, "", home)]
