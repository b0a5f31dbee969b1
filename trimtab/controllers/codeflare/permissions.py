"""What workers need beyond the watched kinds."""

from collections.abc import Iterator

from trimtab import ConfigMap, Node, Permission
from trimtab.controllers.codeflare import ledger
from trimtab.controllers.codeflare.kinds import ClusterVersion, Machine, MachineSet
from trimtab.controllers.codeflare.models import AppWrapper
from trimtab.controllers.codeflare.settings import CodeFlareSettings


def permissions(settings: CodeFlareSettings) -> Iterator[Permission]:
    yield Permission(AppWrapper, "patch")
    yield Permission(AppWrapper, "update", subresource="finalizers")
    for resource in settings.item_resources:
        yield Permission(resource, "get", "create", "delete")

    ledgers = [ledger.name_of(subject, settings) for subject in ledger.SUBJECTS]
    yield Permission(ConfigMap, "create", namespace=settings.home)
    yield Permission(ConfigMap, "get", "patch", names=ledgers, namespace=settings.home)

    # Even with InstaScale off, since the ConfigMap can turn it on after the roles were made.
    machines_in = settings.instascale.machine_namespace
    yield Permission(MachineSet, "list", "create", "patch", "delete", namespace=machines_in)
    yield Permission(Machine, "list", "patch", namespace=machines_in)
    yield Permission(Node, "patch")
    yield Permission(ClusterVersion, "get")
