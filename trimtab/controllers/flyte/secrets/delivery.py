"""A worker copies a task's secrets into a Secret that its action owns, and the pod refers to it."""

import base64
from contextlib import suppress
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from flyteidl2.core.security_pb2 import Secret as Request

from trimtab import JSON, Context, Secret
from trimtab.controllers.flyte import keys
from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.errors import BadTask
from trimtab.controllers.flyte.models import TaskAction
from trimtab.controllers.flyte.secrets.lookup import Lookup
from trimtab.controllers.flyte.secrets.managers import MAX_SECRETS, Delivery, inject, pull_name
from trimtab.controllers.flyte.secrets.names import Declined


@dataclass
class _Given:
    """What one pass has read and written, so that a child's further pods cost no request."""

    lookup: Lookup
    applied: list[JSON] = field(default_factory=list, repr=False)


_passes: WeakKeyDictionary[Context, dict[str, _Given]] = WeakKeyDictionary()


def give_secrets(attempt: Attempt, pod: JSON, ctx: Context) -> None:
    """Changes `pod` in place. Raises `Unreachable` while a cloud is down."""
    requests: list[Request] = list(attempt.template.security_context.secrets)
    if not requests:
        return
    action, annotations = attempt.action, pod["metadata"]["annotations"]
    fresh = _Given(Lookup(action.spec.project, action.spec.domain))
    given = _passes.setdefault(ctx, {}).setdefault(action.uid, fresh)
    delivery = Delivery(pod["spec"], annotations, ctx, given.lookup, _name_of(action))
    try:
        inject(requests, attempt.settings.webhook.managers, delivery)
    except Declined as refusal:
        raise BadTask(str(refusal), "BadRequest") from None
    annotations[keys.SECRETS_GIVEN] = "true"
    copies = list(delivery.for_pulls)
    if delivery.values:
        data = {key: base64.b64encode(value).decode() for key, value in delivery.values.items()}
        copies.append(Secret(metadata={"name": delivery.secret_name}, data=data))
    for each in copies:
        if each.to_json() not in given.applied:
            ctx.apply(each)
            given.applied.append(each.to_json())


def withdraw_secrets(attempt: Attempt, ctx: Context) -> None:
    """An action that has ended may stay for long, and its copies need not."""
    with suppress(BadTask):
        requests = attempt.template.security_context.secrets[:MAX_SECRETS]
        names = [_name_of(attempt.action)] if requests else []
        if attempt.settings.webhook.embedded_secret_manager_config.image_pull_secrets.enabled:
            names += {pull_name(names[0], each.key) for each in requests}
        for name in names:
            copies = ctx.get(Secret, name)
            if copies and copies.owner_uid == attempt.action.uid:
                ctx.delete(copies)


def _name_of(action: TaskAction) -> str:
    return f"{action.name[:200].rstrip('.')}-secrets-{action.uid[:8]}"
