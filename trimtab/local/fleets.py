"""Finds fleets that already run one of our controllers.

Our Leases would only make us wait, and take over at that fleet's next restart. Against a fleet of
another installation they would not even do that.
"""

import time
from collections.abc import Iterator, Sequence
from http import HTTPStatus

from trimtab.config.setup import Setup
from trimtab.engine.lease_identity import names_in, own_lease
from trimtab.errors import ApiError, ConfigError
from trimtab.install.layout import STANDALONE
from trimtab.kube.builtin import ClusterRoleBinding, Lease
from trimtab.kube.client import Api
from trimtab.kube.kinds import Key
from trimtab.kube.names import is_dns_subdomain

RENEWAL_SECONDS = 5
"""Over twice the usual time between two renewals of a Lease."""
POLL_SECONDS = 0.2


def refuse_other_fleets(api: Api, setup: Setup) -> Iterator[str]:
    """A tenant can forge a Lease, so one of no known installation is only named."""
    config = setup.config
    own = [own_lease(config.namespace, config.installation, each.name) for each in setup.roots]

    def is_rival(lease: Lease) -> bool:
        """Another installation may rightly run the same controller, for other namespaces."""
        spec = setup.controllers.get(names_in(lease.holder)[1])
        return spec is not None and (lease.key in own or not spec.settings.namespaces)

    for lease in _renewed(api, list(filter(is_rival, _leases(api, own)))):
        installation, controller = names_in(lease.holder)
        if lease.key in own or _is_deployed(api, installation):
            raise ConfigError(
                f"{controller} already runs in this cluster, and holds the Lease {lease.key}; "
                "stop it first"
            )
        yield f"Someone else may be running {controller}: see the Lease {lease.key}."


def _leases(api: Api, own: Sequence[Key]) -> list[Lease]:
    """Only our own, if the user may not list all."""
    try:
        pages = api.pages(Lease.kind, field_selector="metadata.namespace!=kube-node-lease")
        bodies = [body for page in pages for body in page.items]
    except ApiError as error:
        if error.status != HTTPStatus.FORBIDDEN:
            raise
        bodies = [body for key in own if (body := api.get(Lease.kind, key))]
    return list(map(Lease.from_json, bodies))


def _renewed(api: Api, held: Sequence[Lease]) -> Iterator[Lease]:
    """By watching them change, since clocks differ."""
    unchanged, deadline = list(held), time.monotonic() + RENEWAL_SECONDS
    while unchanged and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
        for seen in unchanged.copy():
            body = api.get(Lease.kind, seen.key)
            if body and (live := Lease.from_json(body)).holder and live.spec != seen.spec:
                unchanged.remove(seen)
                yield seen


def _is_deployed(api: Api, installation: str) -> bool:
    """Every deployment has one of these bindings, which no tenant can make."""
    if not is_dns_subdomain(installation):
        return False
    keys = (Key("", f"{installation}-{part}") for part in ("watch", STANDALONE))
    try:
        return any(api.get(ClusterRoleBinding.kind, key) for key in keys)
    except ApiError:
        return True
