"""What job workers and workflow runners share: threads that claim, and a heartbeat."""

import logging
import os
import socket
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import psycopg
from psycopg.rows import dict_row

Row = dict[str, Any]
Connection = psycopg.Connection[Row]

log = logging.getLogger(__name__)


class Dispatcher:
    """Each of `concurrency` threads has a connection, and the heartbeat has one more.

    `lease_seconds` is how long the work of a crashed process stays untouched.
    An empty `dsn` means PGHOST and its kin.
    """

    def __init__(
        self,
        queue: str,
        dsn: str = "",
        concurrency: int = 4,
        lease_seconds: float = 30,
    ) -> None:
        self.queue = queue
        self.stopping = threading.Event()
        self._name = f"{socket.gethostname()}-{os.getpid()}-{uuid.uuid4().hex[:8]}"
        self._dsn = dsn
        self._concurrency = concurrency
        self._lease_seconds = lease_seconds
        self._lease_duration = f"{lease_seconds} seconds"
        self._leases: set[uuid.UUID] = set()
        self._drained = threading.Event()

    def serve(self, claim: str, execute: Callable[[Connection, Row], None], *extra: object) -> None:
        """Works until `stopping` is set and the work in hand is done.

        `claim` takes the queue, the worker's name, the lease's duration, then `extra`.
        """

        def claim_one(conn: Connection) -> None:
            values = [self.queue, self._name, self._lease_duration, *extra]
            for row in conn.execute(claim, values):
                self._leases.add(row["lease"])
                try:
                    execute(conn, row)
                finally:
                    self._leases.remove(row["lease"])

        with ThreadPoolExecutor(self._concurrency + 1) as threads:
            threads.submit(self._repeat, self._renew, self._drained)
            slots = [threads.submit(self._repeat, claim_one, self.stopping) for _ in range(self._concurrency)]
            try:
                for slot in slots:
                    slot.result()
            finally:  # Also on Ctrl-C.
                self.stopping.set()
                wait(slots)
                self._drained.set()

    def _renew(self, conn: Connection) -> None:
        if leases := list(self._leases):
            renew = "SELECT capstan.queue_heartbeat_batch(%s, %s)"
            conn.execute(renew, [leases, self._lease_duration])
        self._drained.wait(self._lease_seconds / 3)

    def _repeat(self, action: Callable[[Connection], None], until: threading.Event) -> None:
        """Reconnects after any failure. A lease left behind lapses by itself."""
        while not until.is_set():
            try:
                with psycopg.connect(self._dsn, autocommit=True, row_factory=dict_row) as conn:
                    while not until.is_set():
                        action(conn)
            except Exception:
                log.exception("reconnecting in a second")
                until.wait(1)
