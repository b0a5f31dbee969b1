"""The section `plugins.k8s.co-pilot`."""

from trimtab import Duration
from trimtab.controllers.flyte.settings.section import DashedSection, Quantity
from trimtab.controllers.flyte.settings.storage import Storage


class CoPilot(DashedSection):
    unused = frozenset({"start-timeout", "storage"})

    name: str = "flyte-copilot-"
    """What its containers' names start with."""
    image: str = "cr.flyte.org/flyteorg/flyte-binary-v2:latest"
    default_input_path: str = "/var/flyte/inputs"
    default_output_path: str = "/var/flyte/outputs"
    input_vol_name: str = "flyte-inputs"
    output_vol_name: str = "flyte-outputs"
    timeout: Duration = 60 * 60
    cpu: Quantity = "500m"
    memory: Quantity = "128Mi"
    storage_config_secret_name: str = ""
    storage_config_override: Storage | None = None

    @property
    def uploader(self) -> str:
        return f"{self.name}uploader"

    @property
    def downloader(self) -> str:
        return f"{self.name}downloader"
