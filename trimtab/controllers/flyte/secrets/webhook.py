"""The admission hook for pods that ask for secrets and were not given them by a worker.

Anyone can send it a request, with any labels. So it reads no secret, and adds only references.
"""

from trimtab import Denied, Pod, Review
from trimtab.controllers.flyte import keys
from trimtab.controllers.flyte.declaration import actions
from trimtab.controllers.flyte.secrets.annotations import from_annotations
from trimtab.controllers.flyte.secrets.managers import Declined, Delivery, inject
from trimtab.controllers.flyte.settings import FlyteSettings


@actions.mutate(Pod, "flyte-pod-webhook.flyte.org", selector=f"{keys.INJECT_SECRETS}=true")
def inject_secrets(pod: Pod, review: Review[Pod]) -> Pod:
    if keys.SECRETS_GIVEN in pod.annotations:
        return pod
    try:
        requests = from_annotations(pod.annotations)
        if requests and "k8s" not in review.settings(FlyteSettings).webhook.managers:
            raise Denied("only the pods of a TaskAction get the secrets of Flyte's projects")
        inject(requests, ["k8s"], Delivery(pod.spec, review))
    except (ValueError, Declined) as error:
        raise Denied(str(error), status=400) from None
    return pod
