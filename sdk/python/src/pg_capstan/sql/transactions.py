"""Transactions in which a handler's writes commit together with an ack or a checkpoint."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any, TypeVar

import psycopg

from ..effects import Effect, Routine
from ..errors import PermanentError
from .connections import is_usable

T = TypeVar("T")
Begin = Callable[[], Any]
"""Returns a context manager, plain or asynchronous, that opens a transaction and gives its connection or session."""


class Rollback(PermanentError):
    """Stands for psycopg.Rollback, which a transaction block would swallow as if the work had been done."""


class Transactions:
    """At most `size` at once for threads, and as many for an event loop."""

    def __init__(self, conninfo: Callable[[], str], pool: Any, size: int) -> None:
        self._conninfo = conninfo
        self._pool = pool
        self._size = size
        # Tests set this, to keep plain functions inside their own transaction.
        self.redirect: Begin | None = None
        self._room = threading.Semaphore(size)
        self._idle: list[psycopg.Connection[Any]] = []
        self._loop: asyncio.AbstractEventLoop | None = None
        self._async_room = asyncio.Semaphore(size)
        self._async_idle: list[psycopg.AsyncConnection[Any]] = []

    @contextmanager
    def begin(self) -> Iterator[psycopg.Connection[Any]]:
        if self._pool is not None:
            with self._pool.connection() as connection, connection.transaction():
                yield connection
            return
        with self._room:
            connection = _usable(self._idle) or psycopg.connect(self._conninfo(), autocommit=True)
            connection.prepare_threshold = None  # Prepared statements fail behind some poolers.
            try:
                with connection.transaction():
                    yield connection
            finally:
                self._idle.append(connection)

    @asynccontextmanager
    async def abegin(self) -> AsyncIterator[psycopg.AsyncConnection[Any]]:
        if self._loop is not asyncio.get_running_loop():
            _close(self._async_idle)
            self._loop, self._async_room = asyncio.get_running_loop(), asyncio.Semaphore(self._size)
            self._async_idle = []
        idle = self._async_idle
        async with self._async_room:
            connection = _usable(idle) or await psycopg.AsyncConnection.connect(self._conninfo(), autocommit=True)
            connection.prepare_threshold = None
            try:
                async with connection.transaction():
                    yield connection
            finally:
                idle.append(connection)

    def close(self) -> None:
        _close(self._idle)
        _close(self._async_idle)

    async def run(self, body: Callable[[Any], Routine[T]], begin: Begin | None) -> T:
        manager: Any = None

        def enter() -> Any:
            nonlocal manager
            manager = (begin or self.redirect or self.begin)()
            return manager.__enter__()

        async def aenter() -> Any:
            nonlocal manager
            manager = (begin or self.abegin)()
            return await manager.__aenter__()

        def leave(error: BaseException | None) -> Effect[Any]:
            details = (type(error), error, error.__traceback__) if error else (None, None, None)
            return Effect(lambda: manager.__exit__(*details), lambda: manager.__aexit__(*details))

        connection = await Effect(enter, aenter)
        try:
            try:
                result = await body(connection)
            except psycopg.Rollback as rollback:
                raise Rollback("the transaction was rolled back by psycopg.Rollback") from rollback
        except BaseException as error:
            await leave(error)
            raise
        await leave(None)
        return result


def _usable(idle: list[Any]) -> Any:
    while True:
        try:
            connection = idle.pop()
        except IndexError:
            return None
        if is_usable(connection) and connection.pgconn.transaction_status == psycopg.pq.TransactionStatus.IDLE:
            return connection
        connection.pgconn.finish()


def _close(idle: list[Any]) -> None:
    while connection := _usable(idle):
        connection.pgconn.finish()
