"""What the command line says of every measure."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

BUILD = Path("build")


@dataclass(frozen=True)
class Options:
    given_rounds: int | None
    shrink: int
    peers: Collection[str]
    """The contenders that run beside Trimtab."""

    def rounds(self, default: int = 5) -> int:
        return self.given_rounds or default

    def size(self, full: int) -> int:
        return max(full // self.shrink, 1)
