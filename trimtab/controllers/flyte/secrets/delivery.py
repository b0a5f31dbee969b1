"""A worker copies a task's secrets into a Secret that its action owns, and the pod refers to it."""

import base64
from contextlib import suppress

from flyteidl2.core.security_pb2 import Secret as Request

from trimtab import JSON, Context, Secret
from trimtab.controllers.flyte import keys
from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.errors import BadTask
from trimtab.controllers.flyte.models import TaskAction
from trimtab.controllers.flyte.secrets.managers import Declined, Delivery, inject


def give_secrets(attempt: Attempt, pod: JSON, ctx: Context) -> None:
    """Changes `pod` in place."""
    requests: list[Request] = list(attempt.template.security_context.secrets)
    if not requests:
        return
    action = attempt.action
    scope = action.spec.project, action.spec.domain
    delivery = Delivery(pod["spec"], ctx, scope, _name_of(action))
    try:
        inject(requests, attempt.settings.webhook.managers, delivery)
    except Declined as refusal:
        raise BadTask(str(refusal), "BadRequest") from None
    pod["metadata"]["annotations"][keys.SECRETS_GIVEN] = "true"
    if delivery.values:
        data = {key: base64.b64encode(value).decode() for key, value in delivery.values.items()}
        ctx.apply(Secret(metadata={"name": delivery.secret_name}, data=data))


def withdraw_secrets(attempt: Attempt, ctx: Context) -> None:
    """An action that has ended may stay for long, and its copies need not."""
    with suppress(BadTask):
        if attempt.template.security_context.secrets:
            copies = ctx.get(Secret, _name_of(attempt.action))
            if copies and copies.owner_uid == attempt.action.uid:
                ctx.delete(copies)


def _name_of(action: TaskAction) -> str:
    return f"{action.name[:200].rstrip('.')}-secrets-{action.uid[:8]}"
