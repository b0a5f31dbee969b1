"""Jobs, blocking calls and clients on the process's event loops, with no server."""

import asyncio
import threading
import time
from contextlib import suppress

import pytest

from trimtab import Conflict, Settings, TerminalError
from trimtab.aio.jobs import Job
from trimtab.aio.portal import blocking
from trimtab.aio.scheduler import Scheduler
from trimtab.errors import DeadlineExceeded, Interrupted
from trimtab.sdk.clients import client, close_clients
from trimtab.testing import eventually

SCHEDULER = Scheduler()


def start(function, seconds=60, *, shares=True):
    job = Job(function, function.__qualname__, time.monotonic() + seconds)
    SCHEDULER.start(job, may_share=shares)
    return job


def run(function, seconds=60):
    return start(function, seconds).result()


class Request:
    """A blocking call that lasts until the test ends it."""

    def __init__(self):
        self.begun, self.answered = threading.Event(), threading.Event()

    @blocking
    def __call__(self):
        self.begun.set()
        assert self.answered.wait(60)
        return "reply"


def test_a_blocking_call_leaves_the_loop_free_also_in_a_task():
    request = Request()

    async def call():
        return request()

    async def calls():
        return await asyncio.gather(call())

    async def answers():
        request.answered.set()

    job = start(calls)
    assert request.begun.wait(60)
    run(answers)
    assert job.result() == ["reply"]


def test_the_blocking_calls_of_one_job_go_one_at_a_time():
    running, seen = [], []

    @blocking
    def write():
        running.append(1)
        time.sleep(0.001)
        seen.append(len(running))
        running.pop()

    async def call():
        write()

    async def calls():
        await asyncio.gather(*(call() for _ in range(20)))

    run(calls)
    assert seen == [1] * 20


@pytest.mark.parametrize("awaits_inside", [True, False])
def test_a_cancellation_waits_for_a_request_and_ends_with_its_timeout(awaits_inside):
    request, seen = Request(), []

    async def expire(limit):
        await asyncio.to_thread(request.begun.wait)
        limit.reschedule(0)
        while not limit.expired():
            await asyncio.sleep(0)
        request.answered.set()

    async def calls():
        with suppress(TimeoutError):
            async with asyncio.timeout(None) as limit:
                expiring = asyncio.create_task(expire(limit))
                seen.append(request())
                if awaits_inside:
                    await asyncio.Event().wait()
        await expiring
        await asyncio.sleep(0.001)
        return "went on"

    assert (run(calls), seen) == ("went on", ["reply"])


def test_an_await_is_cancelled_at_the_deadline_and_no_task_outlives_its_job():
    tasks = []

    async def hangs():
        tasks.append(asyncio.create_task(asyncio.Event().wait()))
        await asyncio.Event().wait()

    with pytest.raises(DeadlineExceeded):
        run(hangs, seconds=0.01)
    assert tasks[0].cancelled()


def test_a_job_lasts_as_long_as_its_threads_and_is_then_stuck():
    request = Request()

    async def leaves_a_thread():
        await asyncio.to_thread(request)

    job = start(leaves_a_thread, seconds=0.5)
    eventually(lambda: job.is_stuck)
    request.answered.set()
    with pytest.raises(DeadlineExceeded):
        job.result()


def test_an_interrupted_job_takes_no_further_step_though_its_await_was_over():
    may_go_on, woken, steps = threading.Event(), asyncio.Event(), []

    async def blocks():
        woken.set()
        may_go_on.wait(60)

    async def waits():
        steps.append("began")
        await woken.wait()
        steps.append("went on")

    async def idle():
        pass

    bystander = start(waits)
    eventually(lambda: steps)
    culprit = start(blocks)
    with pytest.raises(Interrupted, match="blocked the event loop"):
        bystander.result()
    assert not start(idle).loop.is_shared
    may_go_on.set()
    culprit.result()
    eventually(lambda: start(idle).loop.is_shared)
    assert steps == ["began"]


@pytest.mark.parametrize(
    ("raised", "seen"),
    [
        (TimeoutError(), TimeoutError),
        (SystemExit(), SystemExit),
        (asyncio.CancelledError(), RuntimeError),
        (ExceptionGroup("", [ExceptionGroup("", [TerminalError("no")])]), TerminalError),
        (ExceptionGroup("", [Conflict("late"), KeyError()]), ExceptionGroup),
    ],
)
def test_what_an_async_function_raises_keeps_its_meaning(raised, seen):
    async def fails():
        raise raised

    with pytest.raises(seen):
        run(fails)


class Connection:
    def __init__(self, settings):
        self.loop, self.is_closed = asyncio.get_running_loop(), False
        self.reader = asyncio.create_task(asyncio.Event().wait())

    async def close(self):
        self.reader.cancel()
        self.is_closed = asyncio.get_running_loop() is self.loop


def test_an_async_client_is_made_once_for_each_loop_with_its_tasks_and_closed_there():
    settings = Settings()

    def plain(settings):
        return object()

    async def ask():
        return client(Connection, settings), client(plain, settings)

    first, again, apart = run(ask), run(ask), start(ask, shares=False).result()
    assert first == again
    assert apart[0] is not first[0]
    assert apart[1] is first[1] is client(plain, settings)
    assert not first[0].reader.done()
    close_clients()
    assert first[0].is_closed
    assert apart[0].is_closed


def test_an_async_make_is_shared_by_those_who_wait_and_tried_again_after_a_failure():
    settings, tries = Settings(), []

    async def connect(settings):
        tries.append(1)
        await asyncio.sleep(0)
        if len(tries) == 1:
            raise ConnectionError
        return Connection(settings)

    async def ask():
        return await asyncio.gather(client(connect, settings), client(connect, settings))

    with pytest.raises(ConnectionError):
        run(ask)
    (made,) = {*run(ask), *run(ask)}
    assert len(tries) == 2
    with pytest.raises(TypeError, match=r"connect is async, so await ctx\.client"):
        client(connect, settings)
    close_clients()
    assert made.is_closed
