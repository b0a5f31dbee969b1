"""A log file that several processes can share and rotate."""

import time
from contextlib import suppress
from pathlib import Path

from concurrent_log_handler import ConcurrentRotatingFileHandler

from trimtab.errors import ConfigError

MAX_BYTES = 500 << 20
OLD_FILES = 10
MAX_AGE_SECONDS = 30 * 24 * 3600


class RotatedFile(ConcurrentRotatingFileHandler):
    """Old files are `NAME.1` to `NAME.10`. Their age is checked at start and at each rotation."""

    def __init__(self, path: Path) -> None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.open("a").close()
        except OSError as error:
            raise ConfigError(f"log_file {path}: {error.strerror}") from None
        super().__init__(path, maxBytes=MAX_BYTES, backupCount=OLD_FILES, encoding="utf-8")
        self._remove_expired()

    def doRollover(self) -> None:
        super().doRollover()
        self._remove_expired()

    def _remove_expired(self) -> None:
        for number in range(1, OLD_FILES + 1):
            old = Path(f"{self.baseFilename}.{number}")
            with suppress(OSError):
                if time.time() - old.stat().st_mtime > MAX_AGE_SECONDS:
                    old.unlink()
