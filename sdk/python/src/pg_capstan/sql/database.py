"""Makes calls: on the caller's connection, or on the package's own with batching and retries."""

import asyncio
import inspect
import os
import random
import threading
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any

import psycopg

from ..effects import Effect, off_loop, pause
from ..errors import ConnectionLostError, DatabaseError, OutcomeUnknownError
from .adapters import execute_on, on_psycopg
from .batcher import Batcher
from .call import Call, Rows, Statement
from .connections import Connections, with_defaults
from .failures import is_passing, translate
from .transactions import Transactions

_MOST_WAITERS = 2
_LONGEST_WAIT = 1.0

_databases: "weakref.WeakSet[Database]" = weakref.WeakSet()
_inherited: list[object] = []


def backoff(failures: int) -> float:
    return min(0.02 * 2.0 ** min(failures, 10), 1.0) * random.uniform(0.5, 1)


class Database:
    def __init__(self, source: Any, patience: float, transactions: int) -> None:
        is_pool = hasattr(source, "getconn") and hasattr(source, "conninfo")
        if not (source is None or isinstance(source, str) or is_pool or callable(source)):
            raise TypeError(f"the database must be a URL or a pool of psycopg_pool, not {type(source).__name__}")
        self._source = source
        self._is_pool = is_pool
        # An asynchronous pool belongs to one event loop, so only its settings are used.
        self._pool = source if is_pool and not inspect.iscoroutinefunction(source.getconn) else None
        self._patience = patience
        self._most_transactions = transactions
        self._has_answered = False
        # The connection of the application's calls that name none.
        self.ambient: object = None
        # Tests set these two.
        self.clock: Callable[[], datetime] | None = None
        self.redirect: object = None
        self._start_afresh()
        _databases.add(self)

    def _start_afresh(self) -> None:
        self.connections = Connections(self.conninfo)
        self.transactions = Transactions(self.conninfo, self._pool, self._most_transactions)
        self._batcher = Batcher(self._execute_shared)
        self._waiters = threading.Semaphore(_MOST_WAITERS)

    def close(self) -> None:
        connections, self.connections = self.connections, Connections(self.conninfo)
        connections.close()
        self.transactions.close()

    def conninfo(self) -> str:
        if self._is_pool:
            return with_defaults(_given(self._source.conninfo), _given(self._source.kwargs) or {})
        return with_defaults(_given(self._source) or "", {})

    def _statement(self, calls: Sequence[Call], settings: Mapping[str, str]) -> Statement:
        return Statement(calls, {**settings, "capstan.fake_now": self.clock().isoformat()} if self.clock else settings)

    def execute(self, calls: Sequence[Call], settings: Mapping[str, str]) -> list[Rows]:
        """One try, on a connection of the package's own, which nothing that handlers do can use up."""
        statement = self._statement(calls, settings)
        results = statement.results(self.connections.execute(statement.sql("${}"), statement.parameters).decode())
        self._has_answered = True
        return results

    def _execute_shared(self, calls: Sequence[Call], settings: Mapping[str, str]) -> list[Rows]:
        if self._pool is None:
            return self.execute(calls, settings)
        statement, sent = self._statement(calls, settings), False
        try:
            with self._pool.connection() as connection:
                sent = True
                reply = on_psycopg(connection, statement)
        except psycopg.Error as error:
            if isinstance(error, psycopg.OperationalError) and (error.sqlstate or "08").startswith(("08", "57P")):
                raise ConnectionLostError(str(error), sent) from None
            raise translate(error) from None
        self._has_answered = True
        return statement.results(reply)

    async def request(self, call: Call, connection: object = None, *, repeatable: bool = True) -> Rows:
        """A call of the application's, as opposed to one that the package makes to run work."""
        return await self.call(call, self.ambient if connection is None else connection, repeatable=repeatable)

    async def call(self, call: Call, connection: object = None, *, repeatable: bool = True) -> Rows:
        if connection is not None or self.redirect is not None:
            return await self.call_on(self.redirect if connection is None else connection, call, {})
        batcher = self._batcher
        effect = Effect(lambda: batcher.call(call), lambda: asyncio.wrap_future(batcher.submit(call)))
        deadline, failures = time.monotonic() + self._patience, 0
        while True:
            try:
                return await effect
            except DatabaseError as error:
                if isinstance(error, ConnectionLostError) and error.sent and not repeatable:
                    raise OutcomeUnknownError(f"{call.shape[0]} may or may not have taken effect: {error}") from error
                # A server that has never answered is more likely misnamed than restarting.
                is_misnamed = isinstance(error, ConnectionLostError) and not error.sent and not self._has_answered
                if not is_passing(error) or is_misnamed or time.monotonic() > deadline:
                    raise
            await pause(backoff(failures))
            failures += 1

    async def call_on(self, connection: object, call: Call, settings: Mapping[str, str]) -> Rows:
        return (await execute_on(connection, self._statement([call], settings)))[0]

    async def wait(
        self, call: Callable[[float | None], Call], is_final: Callable[[Rows], bool], timeout: float | None, lack: str
    ) -> Rows:
        """Repeats a call that takes `wait` until its answer is final. A few wait in the server, and the rest poll."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        rows, looks = await self.request(call(None)), 0
        while not is_final(rows):
            left = min(deadline - time.monotonic(), _LONGEST_WAIT)
            if left <= 0:
                raise TimeoutError(f"{lack} within {timeout:g} s")
            waited = await off_loop(lambda: self._wait_in_server(call(left))) if self._may_wait() else None
            if waited is None:
                await pause(min(left, 0.005 * 1.5 ** min(looks, 10)))
                looks += 1
            rows = await self.request(call(None)) if waited is None else waited
        return rows

    def _may_wait(self) -> bool:
        if self.ambient is not None or self.redirect is not None or not self._waiters.acquire(blocking=False):
            return False
        self._waiters.release()
        return True

    def _wait_in_server(self, call: Call) -> Rows | None:
        waiters = self._waiters
        if not waiters.acquire(blocking=False):
            return None
        try:
            return self.execute([call], {})[0]
        except DatabaseError:  # Such as a short statement_timeout. The poll that follows raises what lasts.
            return None
        finally:
            waiters.release()


def _given(setting: Any) -> Any:
    return setting() if callable(setting) else setting


def _after_fork() -> None:
    for database in _databases:
        # The parent goes on using these connections, so the child must never close them.
        _inherited.append((database.connections, database.transactions))
        database._pool = None
        database._start_afresh()


os.register_at_fork(after_in_child=_after_fork)
