"""Holds a controller's Lease for the whole fleet, and tells workers how long they may write.

The holder is the fleet and not a process, so a change of watcher or of Redis changes nothing in
the cluster. Each round begins in Redis: a fleet that cannot work lets its Lease run out.
"""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from trimtab.engine.pauses import holder_name, is_handed_back, pause_list, paused_controllers
from trimtab.engine.settings import LeaderElection
from trimtab.errors import ApiError, Conflict, Interrupted, LeaseLost, TrimtabError
from trimtab.kube.builtin import Namespace
from trimtab.kube.client import Api
from trimtab.kube.kinds import Key
from trimtab.kube.leases import Lease, hold, leases_named, release
from trimtab.logs import Outage, log
from trimtab.store.feed import Lead
from trimtab.store.permits import Permit, Standing
from watchers.contest import Contest, Sighting, contest, held_by_others, sighted

SOON_SECONDS = 0.2


class Elector:
    def __init__(self, lead: Lead, election: LeaderElection, api: Api) -> None:
        config, self._enabled = lead.store.config, lead.enabled
        self._permit = Permit(lead)
        self._election = election
        self._api = api
        self._home = config.namespace
        self._pause_list = pause_list(config.namespace, config.installation)
        self._us = holder_name(config.namespace, config.installation, self._enabled.family)
        self._sightings: dict[Key, Sighting] = {}
        self._standing = Standing()

    def run(self, ended: threading.Event) -> None:
        outage, pause = Outage(controller=self._enabled.name), 0.0
        while not ended.wait(pause):
            try:
                pause = self._round()
            except LeaseLost:
                return
            except Conflict:
                pause = SOON_SECONDS
            except Exception as error:
                # What was granted stands until its deadline, so a blip stops nothing.
                pause = min(outage.failed(error), self._election.retry_period)
                self._report(error)
            else:
                outage.over()

    def _round(self) -> float:
        """Returns how long to wait for the next."""
        election, began = self._election, self._permit.clock()
        api = replace(self._api, deadline=time.monotonic() + election.renew_deadline / 2)
        entry = paused_controllers(api, self._pause_list).get(self._enabled.family, "")
        found = {each.key: each for each in leases_named(api, election.names)}
        now = time.monotonic()
        self._sightings = sighted(self._sightings, list(found.values()), now)
        theirs = held_by_others(self._sightings, self._us, now)
        if is_handed_back(entry):
            return self._keep_off(api, list(found.values()), theirs)

        plan = self._contest(api, found, theirs)
        if plan.rivals:
            self._permit.withdraw(self._note("waiting", plan.rivals, plan.namesakes))
        else:
            seconds = election.lease_duration
            held = [hold(api, key, found.get(key), self._us, seconds) for key in plan.wanted]
            tenure = " ".join(each.acquired_at for each in held)
            standing = self._note("held", held, plan.namesakes)
            self._permit.grant(standing, tenure, began + election.renew_deadline)
        return election.retry_period

    def _contest(self, api: Api, found: dict[Key, Lease], theirs: Sequence[Lease]) -> Contest:
        def is_open(namespace: str) -> bool:
            if all(Key(namespace, name) in found for name in self._election.names):
                return True
            live = api.get(Namespace.kind, Key("", namespace))
            return live is not None and "deletionTimestamp" not in live["metadata"]

        return contest(
            self._election,
            found,
            theirs,
            open_namespaces=list(filter(is_open, self._election.likely_namespaces)),
            home=self._home,
            watches_all=not self._enabled.settings.namespaces,
        )

    def _keep_off(self, api: Api, found: Sequence[Lease], theirs: Sequence[Lease]) -> float:
        running = self._permit.withdraw(self._note("handed back", theirs))
        ours = [each for each in found if each.holder == self._us]
        if ours and running:
            return SOON_SECONDS
        for lease in ours:
            release(api, lease)
        return self._election.retry_period

    def _note(
        self, state: str, leases: Sequence[Lease], namesakes: Sequence[Lease] = ()
    ) -> Standing:
        standing = Standing(state=state, holders=_holders(leases), namesakes=_holders(namesakes))
        if standing != self._standing:
            say = log.warning if namesakes else log.info
            facts = standing.model_dump(exclude_defaults=True, exclude={"state"})
            say(f"the Lease: {state}", controller=self._enabled.name, **facts)
        self._standing = standing
        return standing

    def _report(self, error: Exception) -> None:
        problem = error.summary if isinstance(error, ApiError) else type(error).__name__
        if not isinstance(error, TrimtabError):
            log.exception("the election failed", controller=self._enabled.name)
        with suppress(Interrupted):
            self._permit.report(self._standing.model_copy(update={"problem": problem}))


def _holders(leases: Sequence[Lease]) -> dict[str, str]:
    return {str(each.key): each.holder for each in leases}
