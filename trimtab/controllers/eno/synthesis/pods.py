"""Finds the pods of a synthesis, and what a pod was made for."""

from collections.abc import Sequence

from trimtab import Context, Key, Namespace, Pod
from trimtab.controllers.eno.lookup import look_up, synthesizer_of
from trimtab.controllers.eno.models import Composition, Synthesis
from trimtab.controllers.eno.portable import keys
from trimtab.controllers.eno.settings import EnoSettings
from trimtab.controllers.eno.synthesis.children import OURS
from trimtab.controllers.eno.synthesis.deadlines import PodOwners


def pods_of(synthesis: Synthesis, ctx: Context, *, live: bool = False) -> Sequence[Pod]:
    home = ctx.settings(EnoSettings).synthesizer_pod_namespace
    return ctx.list(Pod, {**OURS, keys.SYNTHESIS_UUID: synthesis.uuid}, namespace=home, live=live)


def owners_of(key: Key, ctx: Context, *, live: bool = False) -> PodOwners:
    composition = look_up(ctx, Composition, key, live=live)
    namespace = look_up(ctx, Namespace, Key("", key.namespace))
    return PodOwners(
        composition,
        synthesizer_of(composition, ctx) if composition else None,
        namespace_terminating=namespace is not None and namespace.terminating,
    )


def composition_key(pod: Pod) -> Key | None:
    key = Key(*(pod.labels.get(n, "") for n in (keys.COMPOSITION_NAMESPACE, keys.COMPOSITION_NAME)))
    return key if all(key) else None
