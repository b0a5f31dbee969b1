"""Settings that need more than the extra `flyte`."""

from importlib.metadata import distributions

_PACKAGES = {
    "flyte-aws": "botocore",
    "flyte-gcp": "google-auth",
    "flyte-azure": "azure-identity",
    "tracing-grpc": "opentelemetry-exporter-otlp-proto-grpc",
}


def require_extra(extra: str, setting: str) -> None:
    """Raises `ValueError`. It imports nothing, since only some workers will need to."""
    if not any(distributions(name=_PACKAGES[extra])):
        raise ValueError(f"{setting} needs the extra trimtab[{extra}]")
