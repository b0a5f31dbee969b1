"""What `install` must not take from another installation, project or person."""

from collections.abc import Collection, Iterator, Sequence

from trimtab.admission.registration import CONFIGURATION_KINDS, is_registered_by
from trimtab.config.setup import Setup
from trimtab.errors import ApiError, ConfigError, NotFound, unknown
from trimtab.install.labels import INSTANCE, MANAGED_BY, MANAGER, NAME
from trimtab.install.uninstall import Part, deployed_controllers
from trimtab.kube import builtin
from trimtab.kube.builtin import ConfigMap, Deployment, Pod, Secret, ServiceAccount
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key, Kind
from trimtab.kube.objects import View

_MAY_BE_SUPPLIED = (Secret.kind, ServiceAccount.kind)
_RUNS_PODS = (Pod, Deployment, builtin.StatefulSet, builtin.DaemonSet, builtin.CronJob)
_APART = "give it an `installation` and a `namespace` of its own in --config"


def refuse_dropping(api: Api, setup: Setup, dropping: Collection[str], *, hosted: bool) -> None:
    """Roles that run elsewhere are not replaced, so without `hosted` nothing is dropped unasked."""
    config = setup.config
    for name in sorted(setup.controllers.keys() & set(dropping)):
        raise ConfigError(f"--drop {name}: it is also among the controllers to install")
    if not hosted:
        return
    served = {
        controller
        for part, controller, body in our_webhooks(api, config.installation)
        if _service_namespaces(body) == {config.namespace}
    }
    running = served.union(deployed_controllers(api, config))
    if lost := sorted(running - setup.controllers.keys() - set(dropping)):
        for name in sorted(set(dropping) - running):
            raise ConfigError(f"--drop {name}: {unknown('controller', name, lost)}")
        flags = " ".join(f"--drop {name}" for name in lost)
        raise ConfigError(
            f"nothing was changed: installation {config.installation} in {config.namespace} runs "
            f"{', '.join(lost)}, which this would stop. To keep that, add it to --controllers or "
            f"--load. For a second project, {_APART}. To stop it, give {flags}"
        )


def our_webhooks(api: Api, installation: str) -> Iterator[tuple[Part, str, JSON]]:
    """Each configuration, with its controller and its body."""
    for kind in CONFIGURATION_KINDS:
        for body in api.list(kind, selector=f"{MANAGED_BY}={MANAGER}"):
            if is_registered_by(installation, body):
                part = Part(kind, Key.of(body))
                controller = part.key.name.removeprefix(f"{installation}-").rpartition("-")[0]
                yield part, controller, body


def refuse_taking(api: Api, setup: Setup, wanted: Sequence[View]) -> None:
    """Applying is forced, so it would overwrite whatever has the name of one of our objects."""
    for manifest in wanted:
        is_named_by_us = INSTANCE in manifest.labels or manifest.kind in CONFIGURATION_KINDS
        live = api.get(manifest.kind, manifest.key) if is_named_by_us else None
        if live and (owner := _other_owner(setup, manifest.kind, live)):
            shared = (setup.config.webhook.service, setup.config.webhook.secret)
            remedy = "set webhook.service and webhook.secret" if manifest.name in shared else _APART
            raise ConfigError(
                f"nothing was changed: {Part(manifest.kind, manifest.key)} belongs to {owner}. "
                f"To install beside that, {remedy}"
            )


def _other_owner(setup: Setup, kind: Kind, live: JSON) -> str | None:
    config, labels = setup.config, live["metadata"].get("labels") or {}
    if kind in CONFIGURATION_KINDS:
        if not is_registered_by(config.installation, live):
            return "someone else"
        homes = _service_namespaces(live)
    elif labels.get(NAME) != "trimtab":
        # Pausing makes its ConfigMap without labels.
        is_pause_list = kind == ConfigMap.kind and Key.of(live).name.endswith("-paused")
        return None if kind in _MAY_BE_SUPPLIED or is_pause_list else "someone else"
    elif labels.get(INSTANCE) != config.installation:
        return f"installation {labels.get(INSTANCE)}"
    else:
        homes = {each.get("namespace", "") for each in live.get("subjects") or []}
    if homes and config.namespace not in homes:
        return f"installation {config.installation} in {min(homes)}"
    return None


def _service_namespaces(configuration: JSON) -> set[str]:
    clients = (each["clientConfig"] for each in configuration.get("webhooks") or [])
    return {each["service"]["namespace"] for each in clients if "service" in each}


def others_workload(api: Api, namespace: str) -> str | None:
    """One that is not Trimtab's, if there is any, or if that cannot be ruled out."""
    for kind in (each.kind for each in _RUNS_PODS):
        try:
            pages = api.pages(kind, namespace, f"{NAME}!=trimtab", metadata_only=True)
            for body in (body for page in pages for body in page.items):
                return f"{kind.name.lower()}/{Key.of(body).name}"
        except NotFound:
            continue
        except ApiError as error:
            return f"{kind.resource} that cannot be listed ({error.summary})"
    return None
