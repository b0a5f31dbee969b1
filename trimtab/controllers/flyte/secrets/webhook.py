"""The admission hook that gives a pod the secrets it asks for."""

import re
from collections.abc import Iterator

from flyteidl2.core.security_pb2 import Secret as Request

from trimtab import Denied, Permission, Pod, Review, Secret
from trimtab.controllers.flyte import keys
from trimtab.controllers.flyte.declaration import actions
from trimtab.controllers.flyte.secrets.annotations import from_annotations
from trimtab.controllers.flyte.secrets.managers import MANAGERS, Declined
from trimtab.controllers.flyte.settings import FlyteSettings

MAX_SECRETS = 100
_NAME = re.compile(r"(?!\.\.|\.$)[-._a-zA-Z0-9]{1,253}")
"""As the keys of a Secret. Groups and keys become steps of paths."""


def _permissions(settings: FlyteSettings) -> Iterator[Permission]:
    if "embedded" in settings.webhook.managers:
        namespace = settings.webhook.embedded_secret_manager_config.k8s_config.namespace
        yield Permission(Secret, "get", namespace=namespace)


@actions.mutate(
    Pod,
    "flyte-pod-webhook.flyte.org",
    selector=f"{keys.INJECT_SECRETS}=true",
    permissions=_permissions,
)
def inject_secrets(pod: Pod, review: Review[Pod]) -> Pod:
    try:
        requests = from_annotations(pod.annotations)
    except ValueError as error:
        raise Denied(str(error), status=400) from None
    if len(requests) > MAX_SECRETS:
        raise Denied(f"a pod may ask for at most {MAX_SECRETS} secrets", status=400)
    for request in requests:
        if refusals := _inject(request, pod, review):
            name = "/".join(filter(None, [request.group, request.key]))
            summary = f"none of the secret managers injected secret [{name}]"
            raise Denied(f"{summary}: {'; '.join(refusals)}", status=400)
    return pod


def _inject(request: Request, pod: Pod, review: Review[Pod]) -> list[str]:
    """Returns why not, if it fails."""
    if not (_NAME.fullmatch(request.key) and _NAME.fullmatch(request.group or "-")):
        return ["its key and group may hold only letters, digits, '-', '_' and single dots"]
    refusals = []
    for name in dict.fromkeys(review.settings(FlyteSettings).webhook.managers):
        try:
            MANAGERS[name](request, pod, review)
        except Declined as refusal:
            refusals.append(f"{name}: {refusal}")
        else:
            return []
    return refusals
