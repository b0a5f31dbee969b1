import contextvars
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from trimtab.sdk import parallel
from trimtab.sdk.parallel import in_parallel

NAME = contextvars.ContextVar("name")


def test_calls_overlap_see_the_callers_context_and_keep_their_order():
    together = threading.Barrier(parallel.MAX_PARALLEL, timeout=60)
    NAME.set("caller")
    items = range(parallel.MAX_PARALLEL)
    results = in_parallel(lambda item: (item, NAME.get(), together.wait())[:2], items)
    assert results == [(item, "caller") for item in items]


def test_every_item_is_tried_before_the_first_error_is_raised():
    tried = []
    with pytest.raises(KeyError, match="0"):
        in_parallel(lambda item: {}[tried.append(item) or item], range(200))
    assert sorted(tried) == list(range(200))


def test_nested_calls_end_when_no_thread_is_free(monkeypatch):
    with ThreadPoolExecutor(1) as one:
        monkeypatch.setattr(parallel, "_threads", lambda pid: one)
        assert in_parallel(lambda n: sum(in_parallel(abs, range(n))), [3, 4, 5]) == [3, 6, 10]
