"""Finds fleets that already run one of our controllers.

Our Leases would only make us wait, and take over at that fleet's next restart. Against a fleet of
another installation they would not even do that.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from http import HTTPStatus

from trimtab.config.setup import Setup
from trimtab.engine.lease_identity import names_in, own_lease
from trimtab.errors import ApiError, ConfigError
from trimtab.install.labels import INSTANCE, NAME
from trimtab.install.layout import STANDALONE
from trimtab.kube.builtin import ClusterRoleBinding, Lease
from trimtab.kube.client import Api
from trimtab.kube.kinds import Key

RENEWAL_SECONDS = 5
"""Over twice the usual time between two renewals of a Lease."""
POLL_SECONDS = 0.5


def refuse_other_fleets(api: Api, setup: Setup) -> Iterator[str]:
    """A tenant can forge a Lease, so one outside an installation's namespace is only named."""
    config = setup.config
    own = [own_lease(config.namespace, config.installation, each.name) for each in setup.roots]

    def is_rival(lease: Lease) -> bool:
        """Another installation may rightly run the same controller, for other namespaces."""
        spec = setup.controllers.get(names_in(lease.holder)[1])
        return spec is not None and (lease.key in own or not spec.settings.namespaces)

    doubted = set()
    deployed = _deployed_fleets(api)
    for lease in _renewed(lambda: filter(is_rival, _leases(api, own))):
        installation, controller = names_in(lease.holder)
        # If we cannot tell, a refusal does less harm than two writers.
        if lease.key in own or deployed is None or (lease.namespace, installation) in deployed:
            raise ConfigError(
                f"{controller} already runs in this cluster, and holds the Lease {lease.key}; "
                "stop it first"
            )
        if controller not in doubted:
            doubted.add(controller)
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


def _renewed(look: Callable[[], Iterable[Lease]]) -> Iterator[Lease]:
    """By watching them change, since clocks differ."""
    unchanged = {each.key: each.spec for each in look()}
    deadline = time.monotonic() + RENEWAL_SECONDS
    while unchanged and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
        for live in look():
            if unchanged.get(live.key, live.spec) != live.spec:
                del unchanged[live.key]
                yield live


def _deployed_fleets(api: Api) -> set[tuple[str, str]] | None:
    """The namespace and installation of each, by bindings that no tenant can make.

    `None` if the user may not see them.
    """
    try:
        bodies = api.list(ClusterRoleBinding.kind, selector=f"{NAME}=trimtab")
    except ApiError as error:
        if error.status != HTTPStatus.FORBIDDEN:
            raise
        return None
    return {
        (subject.get("namespace", ""), binding.labels.get(INSTANCE, ""))
        for binding in map(ClusterRoleBinding.from_json, bodies)
        if binding.name.endswith(("-watch", f"-{STANDALONE}"))
        for subject in binding.subjects
    }
