"""What users can set for each controller."""

import re
from typing import Annotated, NamedTuple, Self

import durationpy
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from trimtab.errors import ConfigError
from trimtab.kube.names import is_dns_label, is_dns_subdomain
from trimtab.kube.selectors import Selector
from trimtab.spec.installation import Home
from trimtab.spec.limits import LimitSettings

# The library skips what it cannot read, and would take `1h30` for an hour.
_DURATION = re.compile(r"\+?(\s*(\d+(\.\d*)?|\.\d+)(ns|[uµμm]s|[smhdw]))+\s*")
_NOT_A_DURATION = "must be a duration such as 500ms, 30s or 1h30m"


def _seconds(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(_NOT_A_DURATION)
    if not isinstance(value, str):
        return value
    try:
        if _DURATION.fullmatch(value):
            return durationpy.from_str(value).total_seconds()
        return float(value)
    except (ValueError, OverflowError):
        raise ValueError(_NOT_A_DURATION) from None


def _dns_label(text: str) -> str:
    if not is_dns_label(text):
        raise ValueError("must be up to 63 lower-case letters, digits and hyphens")
    return text


def _object_name(text: str) -> str:
    if not is_dns_subdomain(text):
        raise ValueError("must be up to 253 lower-case letters, digits, hyphens and dots")
    return text


def _selector(text: str) -> str:
    try:
        Selector.of(text)
    except ConfigError as error:
        raise ValueError(str(error)) from None
    return text


Duration = Annotated[float, BeforeValidator(_seconds), Field(gt=0, allow_inf_nan=False)]
"""Seconds, written as a number or as Go writes durations."""
DnsLabel = Annotated[str, AfterValidator(_dns_label)]


class LeaderElection(BaseModel):
    """The Lease that a controller shares with the operator it replaces, so that only one writes."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    enabled: bool | None = None
    """By default, if there are names."""
    names: list[Annotated[str, AfterValidator(_object_name)]] = Field(default_factory=list)
    """All must be held. An operator that is several programs has a Lease for each."""
    namespace: DnsLabel | None = None
    """By default, every namespace that has a Lease of that name."""
    usual_namespaces: list[DnsLabel] = Field(default_factory=list)
    """Where the operator is usually installed. Held there too, before it ever starts."""
    lease_duration: Annotated[Duration, Field(le=24 * 3600)] = 15
    renew_deadline: Duration = 10
    retry_period: Duration = 2

    @property
    def is_on(self) -> bool:
        """Whether there is a Lease to hold."""
        return bool(self.names) and self.enabled is not False

    @property
    def is_ordered(self) -> bool:
        """Whether the three periods fit inside each other, as client-go requires."""
        return self.lease_duration > self.renew_deadline > self.retry_period

    @property
    def likely_namespaces(self) -> list[str]:
        """Where to hold the Lease even if none exists there yet."""
        return [self.namespace] if self.namespace else self.usual_namespaces

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.enabled and not self.names:
            raise ValueError("needs the name of a Lease, under names")
        if self.is_on and not self.is_ordered:
            raise ValueError("needs lease_duration > renew_deadline > retry_period")
        return self


class Settings(BaseModel):
    """A controller's section of the config file. Subclass it to add keys or change defaults."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    namespaces: list[DnsLabel] = Field(default_factory=list)
    """Watch only these. Empty means all."""
    selector: Annotated[str, AfterValidator(_selector)] = ""
    """Reconcile only objects with these labels."""
    concurrency: int | None = Field(default=None, ge=1)
    """Reconciles at once in the whole fleet, in place of the limit that the controller declares."""
    timeout: Duration = 60
    """The deadline of one reconcile."""
    qps: float | None = Field(default=None, gt=0)
    """API requests per second in the whole fleet, on top of the fleet's own limit."""
    burst: int = Field(default=100, ge=1)
    limits: dict[str, LimitSettings] = Field(default_factory=dict)
    """Other values for the limits that the controller declares, by their names."""
    user_agent: str = ""
    register_webhooks: bool = True
    """Without it, hooks are served but their configurations are left to you."""
    webhook_namespace_selector: Annotated[str, AfterValidator(_selector)] = ""
    """Call hooks only for namespaces with these labels."""
    leader_election: LeaderElection = LeaderElection()
    """Write only while the fleet holds this Lease. Keys that users leave out keep your default."""

    @model_validator(mode="before")
    @classmethod
    def _over_default_election(cls, given: object) -> object:
        default = cls.model_fields["leader_election"].get_default(call_default_factory=True)
        wishes = given.get("leader_election") if isinstance(given, dict) else None
        if not (isinstance(default, LeaderElection) and isinstance(wishes, dict)):
            return given
        assert isinstance(given, dict)
        return given | {"leader_election": default.model_dump(exclude_unset=True) | wishes}

    def election(self) -> LeaderElection | None:
        """The one to take part in. Override it if other settings make it needless."""
        wanted = self.leader_election
        return wanted if isinstance(wanted, LeaderElection) and wanted.is_on else None

    def lacks(self) -> str | None:
        """Why the controller cannot start yet. Commands that were not told to run it skip it."""
        return None

    def needs_crd(self, resource: str) -> bool:
        """Whether it is a problem that a watched kind, such as `rayjobs.ray.io`, is not served."""
        return True


class SettingsContext(NamedTuple):
    """Pydantic's validation context for a `Settings`."""

    home: Home
    has_upstream_file: bool = False
