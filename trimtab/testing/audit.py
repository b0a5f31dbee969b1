"""The API server's own record of who did what: evidence that owes nothing to Trimtab."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import yaml

from trimtab.kube.codec import decode
from trimtab.kube.kinds import Kind

WRITES = ("create", "update", "patch", "delete")


class Entry(NamedTuple):
    verb: str
    resource: str
    """With its subresource, as in `jobsets/status`."""
    namespace: str
    name: str
    agent: str
    status: int
    uri: str
    received: float
    answered: float

    @property
    def is_write(self) -> bool:
        return self.verb in WRITES and "dryRun=" not in self.uri


class AuditLog:
    """Pass `flags` to the API server. Requests of Kubernetes' own controllers are left out."""

    def __init__(self, directory: Path, kinds: Sequence[Kind], verbs: Sequence[str]) -> None:
        self._path, policy_path = directory / "audit.log", directory / "audit-policy.yaml"
        self._path.touch()
        self._offset = 0
        self._entries: list[Entry] = []
        resources = [{"group": k.group, "resources": [k.plural, f"{k.plural}/*"]} for k in kinds]
        policy = {
            "apiVersion": "audit.k8s.io/v1",
            "kind": "Policy",
            "omitStages": ["RequestReceived"],
            "rules": [{"level": "Metadata", "verbs": list(verbs), "resources": resources}],
        }
        policy_path.write_text(yaml.safe_dump(policy))
        self.flags = {
            "audit-log-path": self._path,
            "audit-log-maxsize": 10_000,
            "audit-policy-file": policy_path,
        }

    def entries(self) -> Sequence[Entry]:
        """All so far, in the order in which they were answered."""
        with self._path.open("rb") as file:
            file.seek(self._offset)
            *lines, _ = file.read().split(b"\n")
        self._offset += sum(map(len, lines)) + len(lines)
        self._entries += (
            entry for entry in map(_entry, lines) if not entry.agent.startswith("kube-")
        )
        return self._entries


def _entry(line: bytes) -> Entry:
    event = decode(line)
    about = event["objectRef"]
    return Entry(
        verb=event["verb"],
        resource="/".join(filter(None, (about["resource"], about.get("subresource")))),
        namespace=about.get("namespace", ""),
        name=about.get("name", ""),
        agent=event.get("userAgent", ""),
        status=event.get("responseStatus", {}).get("code", 0),
        uri=event["requestURI"],
        received=datetime.fromisoformat(event["requestReceivedTimestamp"]).timestamp(),
        answered=datetime.fromisoformat(event["stageTimestamp"]).timestamp(),
    )
