"""How users name a second cluster in a controller's settings."""

from pydantic import BaseModel, ConfigDict, Field

from trimtab.spec.settings import Settings


class RemoteCluster(BaseModel):
    """Another cluster, for `ctx.remote`. Make it a field of the controller's `Settings`."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    kubeconfig: str = Field(min_length=1)
    """A file, whose current context is used. Deployed workers get theirs from a Secret."""
    qps: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    """Requests per second to that cluster, in the whole fleet. By default, the top-level `qps`."""
    burst: int | None = Field(default=None, ge=1)
    """By default, a second's worth of `qps` if that is given, and else the top-level `burst`."""


def remotes_in(settings: Settings) -> dict[str, RemoteCluster]:
    """By their keys in the config file."""
    fields = type(settings).model_fields
    return {
        fields[name].alias or name: value
        for name in fields
        if isinstance(value := getattr(settings, name), RemoteCluster)
    }
