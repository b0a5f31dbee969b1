"""What one run of a container printed: the newest lines, in memory."""

import itertools
import threading
from collections import deque
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import IO, NamedTuple

MAX_BYTES = 10 << 20
_MAX_LINE_BYTES = 16 << 10
_BYTES_PER_LINE = 150
"""What Python spends on a line beside its text."""


class Line(NamedTuple):
    at: datetime
    text: bytes


class Output:
    def __init__(self) -> None:
        self._lines: deque[Line] = deque()
        self._size = 0
        self._count = 0
        self._ended = False
        self._grew = threading.Condition()

    @classmethod
    def empty(cls) -> "Output":
        output = cls()
        output._ended = True
        return output

    def collect(self, stream: IO[bytes]) -> None:
        """Returns when the stream ends."""
        while text := stream.readline(_MAX_LINE_BYTES):
            with self._grew:
                self._lines.append(Line(datetime.now(UTC), text))
                self._count += 1
                self._size += len(text) + _BYTES_PER_LINE
                while self._size > MAX_BYTES:
                    self._size -= len(self._lines.popleft().text) + _BYTES_PER_LINE
                self._grew.notify_all()
        with self._grew:
            self._ended = True
            self._grew.notify_all()

    def last(self, count: int) -> bytes:
        return b"".join(line.text for line in next(self.batches(count, follow=False)))

    def batches(self, tail: int | None, *, follow: bool) -> Iterator[list[Line]]:
        """While following, there is one each second, even if empty, so that a reader can leave."""
        seen = None
        while True:
            with self._grew:
                wanted = tail if seen is None else self._count - seen
                fresh = list(itertools.islice(reversed(self._lines), wanted))
                seen, ended = self._count, self._ended
            yield fresh[::-1]
            if ended or not follow:
                return
            with self._grew:
                if self._count == seen and not self._ended:
                    self._grew.wait(1)
