"""Settings that a replaced operator keeps in a ConfigMap."""

from collections.abc import Iterable
from typing import Any, ClassVar

from pydantic import Field, ValidationInfo, model_validator

from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key
from trimtab.spec.installation import Home
from trimtab.spec.settings import DnsLabel, Settings, SettingsContext


class ConfigMapSettings(Settings):
    """For a replaced operator that reads a ConfigMap as it starts, and creates it if it is absent.

    The ConfigMap's one key is handed to `upstream_config`, as a file would be.
    """

    config_map: str = Field(default="", pattern=r"^[a-z0-9.-]{0,253}$")
    """Empty means that none is read."""
    config_map_namespace: DnsLabel | None = None
    """By default, `home`."""

    first_document: ClassVar[JSON] = {}
    """What a ConfigMap that was absent is created with."""
    _home: Home = Home("", "")

    @model_validator(mode="before")
    @classmethod
    def _unless_given_a_file(cls, given: Any, info: ValidationInfo) -> Any:
        has_file = isinstance(info.context, SettingsContext) and info.context.has_upstream_file
        return given | {"config_map": ""} if has_file else given

    def model_post_init(self, context: object) -> None:
        if isinstance(context, SettingsContext):
            self._home = context.home

    @property
    def installation(self) -> str:
        """The installation's name."""
        return self._home.installation

    @property
    def home(self) -> str:
        """The installation's own namespace."""
        return self._home.namespace

    @property
    def config_map_key(self) -> Key:
        """Where the ConfigMap is."""
        return Key(self.config_map_namespace or self.home, self.config_map)

    def required_secrets(self) -> Iterable[tuple[Key, str]]:
        """Secrets, each with a key, without which workers refuse to start."""
        return ()
