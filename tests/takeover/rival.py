"""Another operator's side of an election, which owes nothing to Trimtab's."""

import threading
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from trimtab import ApiError, NotFound

NAME = "their-pod_1234"


class Rival:
    """Follows client-go's rules. `skew` is how wrong its clock is, in seconds."""

    def __init__(self, api, namespace, name, seconds=3600, skew=0):
        self._api, self._seconds, self._skew = api, seconds, timedelta(seconds=skew)
        self._metadata = {"namespace": namespace, "name": name}
        self._leases = f"/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases"
        self._path = f"{self._leases}/{name}"
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._campaign, daemon=True)

    def spec(self):
        return self._api.request("GET", self._path)["spec"]

    def holder(self):
        return self.spec()["holderIdentity"]

    def leads(self):
        return self.holder() == NAME

    def seize(self, holder=NAME):
        """Whoever has it."""
        change = {"spec": self._record(holder)}
        try:
            self._api.request("PATCH", self._path, change, content_type=_MERGE)
        except NotFound:
            self._api.request("POST", self._leases, {"metadata": self._metadata, **change})
        return self

    def release(self):
        self.seize("")

    def start(self):
        self._thread.start()
        return self

    def die(self):
        self._stopped.set()
        if self._thread.is_alive():
            self._thread.join()

    def _record(self, holder):
        now = (datetime.now(UTC) + self._skew).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        return {"holderIdentity": holder, "leaseDurationSeconds": self._seconds, "renewTime": now}

    def _campaign(self):
        seen, since = None, 0
        while not self._stopped.wait(0.1):
            with suppress(ApiError):
                lease = self._api.request("GET", self._path)
                spec = lease["spec"]
                if spec != seen:
                    seen, since = spec, time.monotonic()
                expired = time.monotonic() > since + spec["leaseDurationSeconds"]
                if spec["holderIdentity"] in ("", NAME) or expired:
                    self._api.request("PUT", self._path, lease | {"spec": self._record(NAME)})


_MERGE = "application/merge-patch+json"
