"""Holds a controller's Leases for the whole fleet, and tells workers how long they may write.

Every controller has a Lease of the installation's own, which keeps fleets on two Redis servers
apart. It may also need those of the operator that it replaces.

The holder is the fleet and not a process, so a change of watcher changes nothing in the cluster.
Each round begins in Redis: a fleet that cannot work lets its Leases run out.
"""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from trimtab.engine.lease_identity import holder_on, holder_stem, own_lease
from trimtab.engine.pauses import PauseList, is_handed_back
from trimtab.errors import ApiError, Conflict, Interrupted, KnownError, LeaderLockLost
from trimtab.kube.builtin import Lease, Namespace
from trimtab.kube.client import Api
from trimtab.kube.kinds import Key
from trimtab.kube.leases import hold, release
from trimtab.logs import Outage, log
from trimtab.store.cache_writer import CacheWriter
from trimtab.store.permits import Permit
from trimtab.store.status import LeaseStatus
from watchers.operator_lease.contention import (
    Contention,
    Observation,
    contention,
    held_by_others,
    observed,
)
from watchers.operator_lease.finder import LeaseFinder
from watchers.operator_lease.tenants import TenantLeases

SOON_SECONDS = 0.2


class Elector:
    def __init__(self, writer: CacheWriter, api: Api, redis_ids: Sequence[str]) -> None:
        """The last of `redis_ids` is the present one, which replaced the others at its address."""
        config, self._spec = writer.store.config, writer.spec
        self._permit = Permit(writer)
        self._election = self._spec.election
        self._periods = self._spec.lease_periods
        self._api = api
        self._home = config.namespace
        self._own = own_lease(config.namespace, config.installation, self._spec.root)
        self._stem = holder_stem(config.namespace, config.installation, self._spec.root)
        self._us = holder_on(self._stem, redis_ids[-1])
        self._our_names = {holder_on(self._stem, each) for each in redis_ids}
        names = self._election.names if self._election else []
        self._finders = [LeaseFinder(name) for name in names]
        self._tenants = TenantLeases()
        self._wanted = [self._own]
        self._observations: dict[Key, Observation] = {}
        self._standing = LeaseStatus()

    def run(self, ended: threading.Event) -> None:
        outage, pause = Outage(controller=self._spec.name), 0.0
        while not ended.wait(pause):
            try:
                pause = self._round()
            except LeaderLockLost:
                break
            except Conflict:
                pause = SOON_SECONDS
            except Exception as error:
                # What was granted stands until its deadline, so a blip stops nothing.
                pause = min(outage.failed(error), self._periods.retry_period)
                self._report(error)
            else:
                outage.over()
        for finder in self._finders:
            finder.stop()

    def give_back(self) -> None:
        """Once `run` has returned. If a reconcile may still write, the Leases run out instead."""
        api = replace(self._api, deadline=time.monotonic() + self._periods.renew_deadline / 2)
        if not self._permit.withdraw(LeaseStatus()):
            for body in filter(None, (api.get(Lease.kind, key) for key in self._wanted)):
                if (lease := Lease.from_json(body)).holder in self._our_names:
                    release(api, lease)

    def _round(self) -> float:
        """Returns how long to wait for the next."""
        periods, began = self._periods, self._permit.clock()
        if self._standing.state == "unknown":
            self._recall_bare_stem()
        api = replace(self._api, deadline=time.monotonic() + periods.renew_deadline / 2)
        entry = PauseList.read(api, self._spec.home).controllers.get(self._spec.root, "")
        found = self._look(api)
        now = time.monotonic()
        self._observations = observed(self._observations, list(found.values()), now)
        theirs = held_by_others(self._observations, self._our_names, now)
        if is_handed_back(entry):
            return self._keep_off(api, list(found.values()), theirs)

        plan = self._contention(api, found, theirs)
        self._wanted = plan.wanted
        if plan.rivals:
            self._permit.withdraw(self._note("waiting", plan.rivals, plan.namesakes))
        else:
            held = [self._hold(api, key, found.get(key)) for key in plan.wanted]
            tenure = " ".join(each.acquired_at for each in held)
            standing = self._note("held", held, plan.namesakes)
            self._permit.grant(standing, tenure, began + periods.renew_deadline)
        return periods.retry_period

    def _recall_bare_stem(self) -> None:
        """A holder that names no Redis is this fleet if this Redis was told that it held it."""
        last = self._permit.standing()
        if last.state == "held" and self._stem in last.holders.values():
            self._our_names.add(self._stem)

    def _look(self, api: Api) -> dict[Key, Lease]:
        keys = set(self._wanted).union(*(finder.keys(api) for finder in self._finders))
        bodies = {key: api.get(Lease.kind, key) for key in sorted(keys)}
        return {key: Lease.from_json(body) for key, body in bodies.items() if body}

    def _hold(self, api: Api, key: Key, seen: Lease | None) -> Lease:
        is_ours = seen is not None and seen.holder in self._our_names
        return hold(api, key, seen, self._us, self._periods.lease_duration, renewing=is_ours)

    def _contention(self, api: Api, found: dict[Key, Lease], theirs: Sequence[Lease]) -> Contention:
        fleets = [each for each in theirs if each.key == self._own]
        if (election := self._election) is None:
            return Contention([self._own], fleets, [])

        def is_open(namespace: str) -> bool:
            if all(Key(namespace, name) in found for name in election.names):
                return True
            live = api.get(Namespace.kind, Key("", namespace))
            return live is not None and "deletionTimestamp" not in live["metadata"]

        expected = {self._home, *election.likely_namespaces}

        def is_planted(lease: Lease) -> bool:
            ours = found.get(self._own)
            return lease.namespace not in expected and self._tenants.holds(api, lease, ours)

        planted = list(filter(is_planted, theirs))
        operators = contention(
            election,
            [key for key, lease in found.items() if not is_planted(lease)],
            [each for each in theirs if each.key != self._own and each not in planted],
            open_namespaces=list(filter(is_open, election.likely_namespaces)),
            home=self._home,
            watches_all=not self._spec.settings.namespaces,
        )
        wanted = list(dict.fromkeys([self._own, *operators.wanted]))
        return Contention(wanted, [*fleets, *operators.rivals], [*operators.namesakes, *planted])

    def _keep_off(self, api: Api, found: Sequence[Lease], theirs: Sequence[Lease]) -> float:
        running = self._permit.withdraw(self._note("handed back", theirs))
        ours = [each for each in found if each.holder in self._our_names]
        if ours and running:
            return SOON_SECONDS
        for lease in ours:
            release(api, lease)
        return self._periods.retry_period

    def _note(
        self, state: str, leases: Sequence[Lease], namesakes: Sequence[Lease] = ()
    ) -> LeaseStatus:
        standing = LeaseStatus(
            state=state, fleet=self._us, holders=_holders(leases), namesakes=_holders(namesakes)
        )
        if standing != self._standing:
            say = log.warning if namesakes else log.info
            facts = standing.model_dump(exclude_defaults=True, exclude={"state", "fleet"})
            say(f"the Lease: {state}", controller=self._spec.name, **facts)
        self._standing = standing
        return standing

    def _report(self, error: Exception) -> None:
        problem = error.summary if isinstance(error, ApiError) else type(error).__name__
        if not isinstance(error, KnownError):
            log.exception("the election failed", controller=self._spec.name)
        with suppress(Interrupted):
            self._permit.report(self._standing.model_copy(update={"problem": problem}))


def _holders(leases: Sequence[Lease]) -> dict[str, str]:
    return {str(each.key): each.holder for each in leases}
