"""The worker's loop. Each round reports the jobs that have ended and claims as many, in one statement."""

import logging
import queue
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ..effects import in_thread, run
from ..errors import ConnectionLostError, DatabaseError
from ..middleware import Kind
from ..registry import Registry
from ..running.claim import Claim
from ..running.perform import claim_call, definition_for, report
from ..sql.batcher import IMPATIENT
from ..sql.call import Call
from ..sql.database import Database, backoff
from .keeper import Keeper
from .lookout import Lookout
from .threads import Executor

logger = logging.getLogger("pg_capstan")

Source = tuple[str, Kind]
Ended = tuple[Claim, Call | None, bool]

# While some queues keep the worker busy, the others are looked at this often.
_LOOK_EVERY = 0.05
# A claim that finds several jobs and empties the queue shows a steady stream. Those of this long then share a commit.
_GATHER = 0.002
# How long handlers get to react, once they have been told to stop for a shutdown.
_GRACE = 1.0
_NOW = Call("now")
_PLAIN_ACK = Call("queue_ack", lease="").shape


class Dispatcher:
    def __init__(
        self,
        database: Database,
        registry: Registry,
        queues: Sequence[str],
        name: str,
        identity: dict[str, Any],
        keeper: Keeper,
        executor: Executor,
    ) -> None:
        self._database = database
        self._registry = registry
        self._queues = queues
        self._kinds = registry.kinds()
        self._name = name
        self._identity = identity
        self._free = 0
        self._keeper = keeper
        self._executor = executor
        # Ended claims, new room, ready queues, and None for "look at the deadline". A signal handler may put to it.
        self._events: queue.SimpleQueue[Ended | int | list[str] | None] = queue.SimpleQueue()
        self._endings: list[tuple[Claim, Call]] = []
        # Those that may have work, in the order of their turns, and when each is worth a claim.
        self._ready: dict[Source, float] = {}
        self._looked_at = 0.0
        self._failures = 0
        self._may_have_orphans = False
        self._deadline: float | None = None
        kind = self._kinds[0] if len(self._kinds) == 1 else "any"
        claimant = [kind, name, identity["group"], identity["app"], identity["app_version"]]
        self._lookout = Lookout(database, queues, claimant, self._events.put)

    def drain(self, within: float) -> None:
        deadline = time.monotonic() + within
        self._deadline = min(deadline, self._deadline or deadline)
        self._events.put(None)

    def run(self) -> None:
        self._executor.start(self)
        self._lookout.start()
        self._mark_ready(self._queues)
        try:
            while self._deadline is None:
                self._round()
                self._gather()
                self._collect(0 if self._endings or (self._free and self._ready) else None)
            self._lookout.close()
            self._shut_down()
        finally:
            self._lookout.close()
            self._executor.close()

    def add_room(self, slots: int) -> None:
        self._events.put(slots)

    def ended(self, claim: Claim, ending: Call | None, frees_slot: bool = True) -> None:
        claim.is_settling = True
        self._events.put((claim, ending, frees_slot))

    def _shut_down(self) -> None:
        for claim in self._keeper.claims():
            claim.leave()
        self._finish(lambda: self._deadline or 0)
        for claim in self._keeper.claims():
            claim.stop("shutdown")
        last_moment = time.monotonic() + _GRACE
        self._finish(lambda: last_moment)
        for claim in self._keeper.claims():
            logger.warning("%s has not ended, and is given back", claim)

    def _finish(self, deadline: Callable[[], float]) -> None:
        while self._keeper.held and (left := deadline() - time.monotonic()) > 0:
            self._collect(0 if self._endings else min(left, 0.1))
            self._round()

    def _mark_ready(self, queues: Sequence[str]) -> None:
        self._ready |= {(queue, kind): 0 for queue in queues for kind in self._kinds}

    def _gather(self) -> None:
        if self._free and (left := min(self._ready.values(), default=0) - time.monotonic()) > 0:
            time.sleep(left)

    def _next_source(self) -> Source | None:
        if not self._free or self._deadline is not None:
            return None
        now = time.monotonic()
        return next((source for source, due in self._ready.items() if due <= now), None)

    def _collect(self, timeout: float | None) -> None:
        try:
            event = self._events.get(timeout != 0, timeout)
            while True:
                if isinstance(event, tuple):
                    self._note(event[0], event[1])
                    self._free += event[2]
                elif isinstance(event, int):
                    self._free += event
                elif event:
                    self._mark_ready(event)
                event = self._events.get_nowait()
        except queue.Empty:
            pass

    def _note(self, claim: Claim, ending: Call | None) -> None:
        if ending:
            self._endings.append((claim, ending))
        else:
            self._keeper.drop(claim)

    def _round(self) -> None:
        source = self._next_source()
        endings, self._endings = self._endings, []
        try:
            if self._may_have_orphans:
                self._release_orphans()
            if source or endings:
                self._exchange(endings, source)
        except DatabaseError as error:
            self._recover(error, endings, source)
        now = time.monotonic()
        if (self._free and not self._ready) or (source and now > self._looked_at + _LOOK_EVERY):
            self._looked_at = now
            self._lookout.look()

    def _exchange(self, endings: list[tuple[Claim, Call]], source: Source | None) -> None:
        calls = [ending for _, ending in endings if ending.shape != _PLAIN_ACK]
        if plain := [claim.lease for claim, ending in endings if ending.shape == _PLAIN_ACK]:
            calls.append(Call("queue_ack_batch", leases=plain))
        if source:
            calls += [_NOW, claim_call(source[1], source[0], self._name, self._free, self._identity)]
        results = self._database.execute(calls, IMPATIENT if endings else {})
        if self._failures:
            logger.info("the worker is at work again")
            self._failures = 0
        for claim, _ in endings:
            self._keeper.drop(claim)
        if source:
            self._start(source, results[-1], results[-2][0])

    def _start(self, source: Source, rows: list[Any], server_now: str) -> None:
        del self._ready[source]
        work, received_at = [], time.monotonic()
        if len(rows) == self._free:
            self._ready[source] = 0
        elif len(rows) > 1:
            self._ready[source] = received_at + _GATHER
        for row in rows:
            row["worker"] = self._name
            claim = Claim(source[1], source[0], row)
            self._keeper.hold(claim, server_now, received_at)
            if definition := definition_for(self._registry, claim):
                work.append((definition, claim))
            else:
                self._note(claim, claim.pass_on())
        self._free -= len(work)
        self._executor.submit(work)

    def _recover(self, error: DatabaseError, endings: list[tuple[Claim, Call]], source: Source | None) -> None:
        if isinstance(error, ConnectionLostError):
            self._may_have_orphans |= error.sent
        elif endings and error.sqlstate not in ("55000", "25006"):
            self._report_singly(endings)
            return
        self._endings += endings
        if source:  # One queue that cannot be claimed from must not keep the others from their turns.
            self._ready[source] = self._ready.pop(source)
        if self._failures % 60 == 0:
            logger.warning("the worker cannot claim or report, and keeps trying: %s", error)
        time.sleep(backoff(self._failures))
        self._failures += 1

    def _report_singly(self, endings: list[tuple[Claim, Call]]) -> None:
        def one(claim: Claim, ending: Call) -> None:
            try:
                run(report(self._database, claim, ending))
            finally:
                self._keeper.drop(claim)

        for claim, ending in endings:
            in_thread(partial(one, claim, ending))

    def _release_orphans(self) -> None:
        """Gives back what was claimed by a call whose reply was lost."""
        held = self._database.execute([Call("queue_leases", queue=it, worker=self._name) for it in self._queues], {})
        leases = [row["lease"] for rows in held for row in rows if row["lease"] not in self._keeper.held]
        if leases:
            self._database.execute([Call("queue_release", lease=lease) for lease in leases], IMPATIENT)
        self._may_have_orphans = False
