"""python -m trimtab.sandbox.load_check [--dev] [CRD...]: load controllers, and install.

With --dev, that includes webhook configurations and RBAC.
The CRDs are those whose objects may lose data.
Its last line of output is JSON, for a `Reloader`.
"""

import json
import os
import site
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import trimtab
from trimtab.admission.registration import configurations
from trimtab.config.files import files_named
from trimtab.config.options import Options
from trimtab.config.setup import Setup
from trimtab.errors import ApiError, KnownError
from trimtab.install.apply import Caveat, NotUpdated, install
from trimtab.kube.builtin import MutatingWebhookConfiguration, ValidatingWebhookConfiguration
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key
from trimtab.kube.transport import Transport
from trimtab.logs.escapes import printable
from trimtab.sandbox.accounts import apply_rbac, create_namespaces, pools_of
from trimtab.spec.declarations import SWEEP_NAMESPACE

REFUSALS = (400, 403, 422)


def users_files(options: Options) -> set[Path]:
    """The config file, and all that this process has imported but libraries and Trimtab."""
    theirs = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    folders = [Path(each).resolve() for each in (*theirs, *trimtab.__path__)]
    modules = (module for name, module in sys.modules.copy().items() if name != "__main__")
    names = (str(getattr(module, "__dict__", {}).get("__file__")) for module in modules)
    paths = {Path(name).resolve() for name in names if name.endswith(".py")}
    found = {path for path in paths if not any(map(path.is_relative_to, folders))}
    return found | set(files_named(options.config.absolute()) if options.config else ())


def _report(arguments: Sequence[str]) -> JSON:
    options, is_dev = Options.from_environment(), "--dev" in arguments
    setup, api = Setup.load(options), Api(Transport())
    allowed = [each for each in arguments if each != "--dev"]
    lines = install(api, setup, crds_only=not is_dev, allow_data_loss=allowed)
    caveats = [each for each in lines if isinstance(each, Caveat)]
    if is_dev:
        _remove_unwanted_webhooks(api, setup)
        caveats += map(Caveat, create_namespaces(api, setup))
        apply_rbac(api, setup)
    return {
        "files": list(map(str, users_files(options))),
        "primaries": list(_primaries(setup)),
        "pools": pools_of(setup, options.load),
        "caveats": list(map(printable, caveats)),
        "is_whole": not any(isinstance(each, NotUpdated) for each in caveats),
    }


def _remove_unwanted_webhooks(api: Api, setup: Setup) -> None:
    """With no hook behind it, a configuration would block every write that it covers."""
    wanted = {each.name for each in configurations(setup)}
    for view in (MutatingWebhookConfiguration, ValidatingWebhookConfiguration):
        for body in api.list(view.kind):
            urls = (each["clientConfig"].get("url", "") for each in body.get("webhooks", []))
            is_ours = any(url.startswith(f"{setup.config.webhook.url}/") for url in urls)
            if is_ours and body["metadata"]["name"] not in wanted:
                api.delete(view.kind, Key.of(body))


def _primaries(setup: Setup) -> Iterator[JSON]:
    for spec in setup.controllers.values():
        yield {
            "controller": spec.name,
            "kind": asdict(spec.controller.primary.kind),
            "namespaces": spec.settings.namespaces or [""],
            "selector": str(spec.primary_selector),
            "sweeps": [str(Key(SWEEP_NAMESPACE, name)) for name in spec.controller.sweeps],
        }


if __name__ == "__main__":
    try:
        report = _report(sys.argv[1:])
    except ApiError as error:
        report = {
            "error": f"the API server said: {error}",
            "may_pass": error.status not in REFUSALS,
        }
    except KnownError as error:
        report = {"error": str(error)}
    print(f"\n{json.dumps(report)}", flush=True)
    os._exit(0)  # The user's code may have started a thread.
