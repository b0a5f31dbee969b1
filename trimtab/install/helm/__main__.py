"""The program of the chart's hook Jobs. It finds its settings as the roles do."""

import sys
from collections.abc import Iterator, Sequence

from trimtab.config.options import Options
from trimtab.config.setup import Setup
from trimtab.errors import ConfigError, KnownError
from trimtab.install.helm.hooks import before_change, before_uninstall
from trimtab.kube.client import Api
from trimtab.kube.codec import decode
from trimtab.kube.transport import Transport
from trimtab.logs.escapes import continued, printable

_FLAG = "To go on regardless, give --allow-data-loss"
_INSTEAD = {
    "upgrade": "To go on regardless, add this to crds.allowDataLoss:",
    "rollback": "To go on regardless, give --no-hooks, and lose that data of",
}
_PENDING = (
    "Helm now takes this rollback for the current revision. Before anything else, delete that "
    "record: kubectl -n {} delete secret -l owner=helm,status=pending-rollback"
)


def _run(arguments: Sequence[str]) -> Iterator[str]:
    options = Options.from_environment()
    match arguments:
        case ["uninstall"]:
            yield from before_uninstall(Api(Transport()), Setup.load(options))
        case ["upgrade" | "rollback" as event, *allowed] if options.config:
            setup = Setup.load(options)
            crds = decode(options.config.with_name("crds.json").read_bytes())
            try:
                yield from before_change(Api(Transport()), setup, crds, allowed)
            except KnownError as error:
                lines = [str(error).replace(_FLAG, _INSTEAD[event])]
                if event == "rollback":
                    lines.append(_PENDING.format(setup.config.namespace))
                raise ConfigError("\n".join(lines)) from None
        case _:
            raise ConfigError("only a chart's hooks run this; see `trimtab manifests --helm`")


if __name__ == "__main__":
    try:
        for line in _run(sys.argv[1:]):
            print(printable(line))
    except KnownError as error:
        sys.exit(continued(f"trimtab: {error}"))
