"""Waits in the server until one of the worker's queues has work."""

import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress

import psycopg

from ..errors import DatabaseError
from ..sql.connections import Connection, is_usable
from ..sql.database import Database, backoff

logger = logging.getLogger("pg_capstan")

_TEXT_ARRAY = psycopg.postgres.types["text"].array_oid
_WAIT = """CALL capstan.queue_wait($1, '5 seconds', kind => $2, worker => $3, consumer_group => $4,
                                   app => $5, app_version => $6)"""


def _array(items: Sequence[str]) -> str:
    quoted = ('"' + item.replace("\\", "\\\\").replace('"', '\\"') + '"' for item in items)
    return "{" + ",".join(quoted) + "}"


class Lookout:
    """Looks once for each `look()`, and reports the queues that are ready."""

    def __init__(
        self,
        database: Database,
        queues: Sequence[str],
        claimant: Sequence[str | None],
        found: Callable[[list[str]], None],
    ) -> None:
        self._database = database
        self._queues = list(queues)
        self._parameters = [_array(queues), *claimant]
        self._found = found
        self._wanted = threading.Event()
        self._closed = threading.Event()
        self._connection: Connection | None = None
        self._guard = threading.Lock()

    def start(self) -> None:
        threading.Thread(target=self._serve, name="capstan-lookout", daemon=True).start()

    def look(self) -> None:
        self._wanted.set()

    def close(self) -> None:
        self._closed.set()
        self._wanted.set()
        with self._guard, suppress(psycopg.Error):
            if self._connection and not self._connection.driver.closed:
                self._connection.driver.cancel()

    def _serve(self) -> None:
        failures = 0
        while self._wanted.wait() and not self._closed.is_set():
            try:
                ready, failures = self._wait(), 0
            except DatabaseError as error:
                logger.debug("the wait for work failed: %s", error)
                self._closed.wait(backoff(failures))
                # The claims that follow find any work, and report what is wrong.
                ready, failures = self._queues, failures + 1
            if ready:
                self._wanted.clear()
                self._found(ready)
        with self._guard:
            if self._connection:
                self._connection.driver.close()

    def _wait(self) -> list[str]:
        with self._guard:
            if self._connection and not is_usable(self._connection.driver):
                self._connection.driver.close()
                self._connection = None
        connection = self._connection = self._connection or Connection(self._database.conninfo())
        if self._closed.is_set():
            return []
        reply = connection.execute(_WAIT, self._parameters)
        loader = connection.driver.adapters.get_loader(_TEXT_ARRAY, psycopg.pq.Format.TEXT)
        assert loader
        return list(loader(_TEXT_ARRAY, connection.driver).load(reply))
