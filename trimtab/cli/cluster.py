"""Commands that prepare a cluster or a Redis."""

from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from trimtab.cli.common import command
from trimtab.cli.data_loss import allow_data_loss_option
from trimtab.cli.uninstall import uninstall
from trimtab.config.options import Options
from trimtab.config.setup import Setup
from trimtab.errors import ConfigError
from trimtab.kube.names import is_dns_subdomain
from trimtab.logs.escapes import printable

if TYPE_CHECKING:
    from trimtab.install import Layout

# What Docker and containerd make of `trimtab:VERSION`. CRI-O refuses the short form.
_DEFAULT_IMAGE = f"docker.io/library/trimtab:{version('trimtab')}"
_OPTIONS = (
    click.option("--image", help="The roles' image, which you build. Default trimtab:VERSION."),
    click.option("--single-pod", is_flag=True, help="Run every role and Redis in one pod."),
    click.option("--workers", metavar="N|auto", help="Default 2. auto is for an autoscaler."),
    click.option(
        "--worker-pool",
        metavar="CONTROLLER[=N|auto]",
        multiple=True,
        help="Give a controller workers and permissions of its own.",
    ),
    click.option("--redis-image", metavar="IMAGE", help="Default redis:8."),
    click.option("--redis-secret", metavar="NAME", help="Use your Redis, which this describes."),
    click.option("--redis-ca", is_flag=True, help="Trust the ca.crt in that Secret."),
    click.option("--no-roles", is_flag=True, help="You run them: no Deployments, RBAC or Redis."),
    click.option("--crds-only", is_flag=True, help="Leave out everything else."),
    click.option("--no-crds", is_flag=True, help="Leave out the CRDs."),
)


def _deploy_options(function: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        function = option(function)
    return function


@command("required")
@_deploy_options
@click.option("--drop", metavar="CONTROLLER", multiple=True, help="Stop running this one.")
@allow_data_loss_option
def install(
    options: Options,
    crds_only: bool,
    no_crds: bool,
    drop: Sequence[str],
    allow_data_loss: Sequence[str],
    **given: Any,
) -> None:
    """Apply the manifests.

    Someone else's CRD is never overwritten. If a change to ours would drop or invalidate stored
    data, nothing is applied.
    """
    from trimtab.install import install
    from trimtab.install.helm import refuse_helm_release
    from trimtab.kube.client import Api
    from trimtab.kube.transport import Transport

    setup = Setup.load(options)
    layout = _layout(options, setup, **given)
    dropping = [name for each in drop for name in each.split(",")]
    if dropping and crds_only:
        raise ConfigError("--drop makes no sense with --crds-only")
    api = Api(Transport())
    if not crds_only:
        refuse_helm_release(api, setup.config, "upgrade")
    click.echo(f"Installing into {printable(api.transport.description)}.", err=True)
    for line in install(
        api,
        setup,
        layout,
        crds_only=crds_only,
        crds=not no_crds,
        dropping=dropping,
        allow_data_loss=allow_data_loss,
    ):
        click.echo(printable(line))
    for name in dropping:
        click.echo(f"The objects of {name} are kept, with any finalizers that it gave them.")
    if not crds_only:
        _remark(setup, layout)
        spec = setup.controllers.values()
        if any(each.hooks and each.settings.register_webhooks for each in spec):
            click.echo("Requests that these webhooks cover are refused unless their server runs.")
    for name in (name for name, each in setup.versions.items() if each.conversions):
        click.echo(f"Reading and writing {name} needs the webhook server, which converts them.")


@command("required")
@_deploy_options
@click.option("--helm", type=Path, metavar="DIR", help="Write a Helm chart there instead.")
def manifests(
    options: Options, crds_only: bool, no_crds: bool, helm: Path | None, **given: Any
) -> None:
    """Print a whole deployment: CRDs, roles, RBAC, Redis and webhook configurations."""
    from trimtab.install import manifests
    from trimtab.install.go_yaml import to_yaml

    setup = Setup.load(options)
    layout = _layout(options, setup, **given)
    if helm:
        _write_chart(setup, None if crds_only else layout, helm, crds=not no_crds)
        return
    wanted = manifests(setup, layout, crds_only=crds_only, crds=not no_crds)
    click.echo("".join(f"---\n{to_yaml(each.to_json())}" for each in wanted), nl=False)
    if not crds_only:
        _remark(setup, layout)


def _write_chart(setup: Setup, layout: "Layout | None", directory: Path, *, crds: bool) -> None:
    from trimtab.install.helm import write_chart

    if layout is None:
        raise ConfigError("--helm deploys the roles: drop --crds-only, --no-roles and webhook.url")
    write_chart(setup, layout, directory, crds=crds)
    click.echo(f"Wrote the chart to {directory}.", err=True)
    _remark(setup, layout)


def _layout(options: Options, setup: Setup, no_roles: bool, **given: Any) -> "Layout | None":
    from trimtab.install.layout import REDIS_IMAGE, Layout

    asked = [f"--{name.replace('_', '-')}" for name, value in given.items() if value]
    if no_roles and asked:
        raise ConfigError(f"{asked[0]} makes no sense with --no-roles")
    for flag in sorted({"--workers", "--worker-pool"}.intersection(asked)):
        if given["single_pod"]:
            raise ConfigError(f"{flag} makes no sense with --single-pod, which has one worker")
    # A URL for the webhook server says that the roles run outside the cluster.
    if no_roles or (setup.config.webhook.url and not asked):
        return None
    image = _DEFAULT_IMAGE if given["image"] is None else given["image"]
    if image.split() != [image]:
        raise ConfigError("--image: must name an image, such as registry.example/trimtab:1")
    secret = given["redis_secret"] or ""
    if (secret or given["redis_ca"]) and not is_dns_subdomain(secret):
        raise ConfigError("--redis-secret: must name the Secret that describes your Redis")
    pools = (each.partition("=") for each in given["worker_pool"])
    return Layout(
        image,
        load=options.load,
        workers=_replicas("--workers", given["workers"]),
        pools={name: _replicas(f"--worker-pool {name}", count) for name, _, count in pools},
        redis_image=given["redis_image"] or REDIS_IMAGE,
        redis_secret=secret,
        redis_ca=given["redis_ca"],
        single_pod=given["single_pod"],
    )


def _replicas(flag: str, text: str | None) -> int | None:
    if text == "auto":
        return None
    if text and not (text.isdecimal() and len(text) < 6):
        raise ConfigError(f"{flag}: must be a number of replicas, or auto")
    return int(text or 2)


def _remark(setup: Setup, layout: "Layout | None") -> None:
    from trimtab.install.files import left_out

    if layout is None:
        click.echo("There are no Deployments: run the roles yourself.", err=True)
        return
    if layout.image == _DEFAULT_IMAGE:
        click.echo(
            f"The image {layout.image} is not published: build it, or give --image.", err=True
        )
    if names := left_out(setup.config):
        own = "" if layout.redis_secret else " For your own Redis, give --redis-secret."
        click.echo(f"Left out, as pods read Secrets instead: {', '.join(names)}.{own}", err=True)


@command("all")
@click.option("--only", multiple=True, type=click.Choice(["seal", "approval", "flower", "redis"]))
def fill_secrets(options: Options, only: Sequence[str]) -> None:
    """Generate the values that our Secrets lack. Watchers' pods do this as they start."""
    from trimtab.install.credentials import GENERATED, fill_secrets
    from trimtab.kube.client import Api
    from trimtab.kube.transport import Transport

    config = Setup.load(options).config
    for line in fill_secrets(Api(Transport()), config, only or list(GENERATED)):
        click.echo(line)


@command("all")
@click.option("--yes", is_flag=True, help="Do not ask.")
def reset(options: Options, yes: bool) -> None:
    """Erase Trimtab's keys in Redis, to hand it to another cluster or installation."""
    from trimtab.store.connection import address_of, erase
    from trimtab.store.identity import recorded_owner

    config = Setup.load(options).config
    if not yes:
        whose = printable(recorded_owner(config) or "no installation")
        click.echo(f"Redis at {address_of(config)} belongs to {whose}.")
        click.confirm("Erase Trimtab's keys in it? Only counters cannot be rebuilt.", abort=True)
    click.echo(f"Erased {erase(config)} keys.")


COMMANDS = (install, uninstall, manifests, fill_secrets, reset)
