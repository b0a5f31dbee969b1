"""CPU per request in the client's process: our HTTP client against plain urllib3, over TLS."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from benchmarks import report
from benchmarks.stage import CLIENTS, audited_stage
from trimtab import ConfigMap
from trimtab.kube.client import MERGE_PATCH, Api
from trimtab.kube.codec import encode
from trimtab.kube.kinds import Key

REQUESTS_PER_THREAD = 40
PLAIN = "urllib3"
_PATCH = {"data": {"value": "x" * 200}}


def measure(rounds: int) -> str:
    with audited_stage([]) as stage:
        samples = compare(stage.plane.api, rounds)
    rows = (
        (name, report.spread(each), f"{median(each) / median(samples[PLAIN]):.2f}")
        for name, each in samples.items()
    )
    return report.table(["PATCH by", "CPU µs per request", "Against urllib3"], rows)


def compare(api: Api, rounds: int) -> dict[str, list[float]]:
    """The first two differ only in the HTTP client. The third adds paths, JSON and retries."""
    kind, transport = ConfigMap.kind, api.transport
    keys = [Key("default", f"client-{number}") for number in range(CLIENTS)]
    for key in keys:
        api.create(kind, {"metadata": key._asdict()})
    targets = {key: f"{kind.path(*key)}?fieldManager=bench" for key in keys}
    headers, body = {"Accept": "application/json", "Content-Type": MERGE_PATCH}, encode(_PATCH)

    def plain(key: Key) -> bool:
        response = transport.stream(targets[key], headers, 30, "PATCH", body)
        return bool(response.data) and response.status == 200

    def ours(key: Key) -> bool:
        return transport.send("PATCH", targets[key], headers, body, 30).status == 200

    def whole(key: Key) -> bool:
        return "data" in api.patch(kind, key, _PATCH, manager="bench")

    ways = [(PLAIN, plain), ("ours", ours), ("ours, from Api.patch", whole)]
    samples: dict[str, list[float]] = {name: [] for name, _ in ways}
    with ThreadPoolExecutor(CLIENTS) as pool:
        for _, send in ways:
            _microseconds(pool, send, keys)  # Opens the connections.
        for number in range(rounds):
            for name, send in reversed(ways) if number % 2 else ways:
                samples[name].append(_microseconds(pool, send, keys))
    return samples


def _microseconds(pool: ThreadPoolExecutor, send: Callable[[Key], bool], keys: list[Key]) -> float:
    began = time.process_time()
    if not all(list(pool.map(lambda k: all(map(send, [k] * REQUESTS_PER_THREAD)), keys))):
        raise RuntimeError("the API server refused a request")
    return (time.process_time() - began) * 1e6 / (len(keys) * REQUESTS_PER_THREAD)
