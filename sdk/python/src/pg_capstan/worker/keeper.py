"""Keeps the worker's registration and leases alive, and stops the handlers whose time is up or whose lease is gone."""

import logging
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from ..errors import InUseError, DatabaseError, StopReason
from ..running.claim import Claim
from ..sql.call import Call
from ..sql.database import Database
from .stand_in import StandIn

logger = logging.getLogger("pg_capstan")

_TICK = 0.05
_WATCH_EVERY = 0.3
_REASONS: dict[str, StopReason] = {"cancelled": "cancelled", "timed_out": "timeout"}

# The jobs of one claim have the same few instants.
_instant = lru_cache(maxsize=64)(datetime.fromisoformat)


@dataclass(slots=True)
class _Held:
    claim: Claim
    duration: float
    renewed_at: float
    timeout_at: float


class Keeper:
    def __init__(self, database: Database, registration: Call, timeout: float) -> None:
        self._database = database
        self._registration = registration
        self._timeout = timeout
        self._token: str | None = None
        self._seen_at = self._watched_at = 0.0
        self._closed = threading.Event()
        self._has_failed = False
        self._stand_in: StandIn | None = None
        self.held: dict[str, _Held] = {}

    def start(self, stand_in: Callable[[], StandIn] | None) -> None:
        self._register()
        self._stand_in = stand_in() if stand_in else None
        self._reassure()
        # The clock has its own thread, so that timeouts hold while the server does not answer.
        for name, chore in (("heartbeat", self._keep), ("clock", self._time_out)):
            threading.Thread(target=self._repeat, args=[chore], name=f"capstan-{name}", daemon=True).start()

    def close(self) -> None:
        """Gives back whatever is still held."""
        self._closed.set()
        if self._stand_in:
            self._stand_in.close()
        try:
            self._database.execute([Call("worker_deregister", token=self._token)], {"lock_timeout": "2s"})
        except DatabaseError as error:
            logger.warning("the worker could not deregister, so its work is taken over when it times out: %s", error)

    def hold(self, claim: Claim, server_now: str, received_at: float) -> None:
        """Goes by the differences between the server's instants, so the two clocks need not agree."""

        def until(instant: str | None) -> float:
            if instant is None or instant == "infinity":
                return math.inf
            return (_instant(instant) - _instant(server_now)).total_seconds()

        timeout_at = received_at + until(claim.row.get("timeout_at"))
        self.held[claim.lease] = _Held(claim, until(claim.row["lease_expires_at"]), received_at, timeout_at)

    def drop(self, claim: Claim) -> None:
        self.held.pop(claim.lease, None)

    def claims(self) -> list[Claim]:
        return [held.claim for held in list(self.held.values())]

    def _register(self) -> None:
        self._token = self._database.execute([self._registration], {})[0][0]
        self._seen_at = time.monotonic()

    def _repeat(self, chore: Callable[[float], None]) -> None:
        while not self._closed.wait(_TICK):
            try:
                chore(time.monotonic())
            except Exception:
                logger.exception("the worker's upkeep failed")
                self._closed.wait(1)

    def _reassure(self) -> None:
        if self._stand_in:
            self._stand_in.show_life(self._token)

    def _time_out(self, now: float) -> None:
        self._reassure()
        for held in list(self.held.values()):
            if now >= held.timeout_at:
                _stop(held.claim, "timeout")
            elif self._has_failed and now > min(held.renewed_at + held.duration, self._seen_at + self._timeout):
                _stop(held.claim, "lease_lost")  # By now another worker may have it.

    def _keep(self, now: float) -> None:
        try:
            self._show_life(now)
            self._renew(now)
            self._watch(now)
            self._has_failed = False
        except DatabaseError as error:
            if not self._has_failed:
                logger.warning("the heartbeat failed, and is being tried again: %s", error)
            self._has_failed = True
            self._closed.wait(0.2)

    def _show_life(self, now: float) -> None:
        if now < self._seen_at + self._timeout / 3:
            return
        if self._database.execute([Call("worker_heartbeat", token=self._token)], {})[0][0]:
            self._seen_at = now
        elif not self._closed.is_set():
            logger.warning("the worker was given up for dead, and registers again")
            try:
                self._register()  # This ends the old leases, and the watch then stops their handlers.
            except InUseError:  # The reply to the last try was lost. That registration has to time out.
                self._closed.wait(1)

    def _renew(self, now: float) -> None:
        due = {lease: held for lease, held in self.held.copy().items() if now >= held.renewed_at + held.duration / 3}
        if not due:
            return
        try:
            groups = [self._heartbeat(list(due), "200ms")]
        except DatabaseError as error:
            if error.sqlstate not in ("55P03", "40P01"):
                raise
            # Somebody's open transaction has locked one of them, which must not cost the others their leases.
            groups = [self._heartbeat_unless_locked(lease) for lease in due]
        for leases in groups:
            for lease in leases:
                due[lease].renewed_at = now

    def _heartbeat(self, leases: list[str], patience: str) -> list[str]:
        """Returns those that need no other try soon, which includes the lost."""
        self._database.execute([Call("queue_heartbeat_batch", leases=leases)], {"lock_timeout": patience})
        return leases

    def _heartbeat_unless_locked(self, lease: str) -> list[str]:
        try:
            return self._heartbeat([lease], "10ms")
        except DatabaseError as error:
            if error.sqlstate != "55P03":
                raise
            return []

    def _watch(self, now: float) -> None:
        if now < self._watched_at + _WATCH_EVERY:
            return
        self._watched_at = now
        if claims := {claim.lease: claim for claim in self.claims() if claim.reason is None}:
            for lost in self._database.execute([Call("queue_lost_leases", leases=list(claims))], {})[0]:
                _stop(claims[lost["lease"]], _REASONS.get(lost["reason"], "lease_lost"))


def _stop(claim: Claim, reason: StopReason) -> None:
    if not claim.is_settling:
        claim.stop(reason)
