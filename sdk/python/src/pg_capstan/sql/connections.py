"""The package's own connections. Their users are few and fixed, which is what bounds their number."""

import os
import select
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import psycopg
from psycopg import pq
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from ..errors import ConnectionLostError
from .failures import translate

# Without these, a server that vanishes in a failover would hold a call for a quarter of an hour.
_DEFAULTS = {
    "fallback_application_name": "pg_capstan",
    "connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", "10"),
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "tcp_user_timeout": "25000",
}
_MOST_PREPARED = 200


def with_defaults(conninfo: str, parameters: Mapping[str, Any]) -> str:
    """Leaves out parameters that are for psycopg rather than libpq."""
    known = {option.keyword.decode() for option in pq.Conninfo.get_defaults()}
    given = {name: value for name, value in parameters.items() if name in known and value is not None}
    return make_conninfo("", **{**_DEFAULTS, **conninfo_to_dict(conninfo), **given})


def is_usable(connection: psycopg.BaseConnection[Any]) -> bool:
    """An idle connection has nothing to read, unless the server has said goodbye."""
    if connection.closed:
        return False
    poller = select.poll()
    poller.register(connection.pgconn.socket, select.POLLIN)
    return not poller.poll(0)


class Connection:
    """Speaks to libpq directly, which costs a fraction of a cursor where psycopg has no C part."""

    def __init__(self, conninfo: str) -> None:
        try:
            self.driver = psycopg.connect(conninfo, autocommit=True, client_encoding="UTF8")
        except psycopg.OperationalError as error:
            raise ConnectionLostError(str(error)) from None
        self._prepared: dict[str, bytes] = {}
        self._may_prepare = False
        try:
            # A pooler makes up the process id that it announces, and may change the session between transactions.
            pid = self.execute("SELECT pg_backend_pid()", [])
            if int(pid) == self.driver.pgconn.backend_pid:
                self.execute("SELECT set_config('default_transaction_isolation', 'read committed', false)", [])
                self._may_prepare = True
        except ConnectionLostError as error:
            raise ConnectionLostError(str(error)) from None

    def execute(self, sql: str, parameters: Sequence[str | None]) -> bytes:
        """Returns the statement's one value."""
        server = self.driver.pgconn
        values: Any = [None if parameter is None else parameter.encode() for parameter in parameters]
        try:
            name = self._prepared.get(sql)
            if name is None and self._may_prepare and len(self._prepared) < _MOST_PREPARED:
                name = b"capstan_%d" % len(self._prepared)
                self._check(server.prepare(name, sql.encode()))
                self._prepared[sql] = name
            result = server.exec_prepared(name, values) if name else server.exec_params(sql.encode(), values)
            self._check(result)
        except psycopg.Error as error:
            if server.status != pq.ConnStatus.OK or (error.sqlstate or "08").startswith(("08", "57P")):
                self.driver.close()
                raise ConnectionLostError(str(error), sent=True) from None
            if error.sqlstate == "25006":  # After a failover, a new connection may find the new primary.
                self.driver.close()
            raise translate(error) from None
        return bytes(result.get_value(0, 0) or b"")

    @staticmethod
    def _check(result: Any) -> None:
        if result.status not in (pq.ExecStatus.TUPLES_OK, pq.ExecStatus.COMMAND_OK):
            raise psycopg.errors.error_from_result(result)


class Connections:
    def __init__(self, conninfo: Callable[[], str]) -> None:
        self._conninfo = conninfo
        self._idle: list[Connection] = []
        self._closed = False

    def take(self) -> Connection:
        while True:
            try:
                connection = self._idle.pop()
            except IndexError:
                return Connection(self._conninfo())
            if is_usable(connection.driver):
                return connection
            connection.driver.close()

    def execute(self, sql: str, parameters: Sequence[str | None]) -> bytes:
        connection = self.take()
        try:
            return connection.execute(sql, parameters)
        finally:
            self._idle.append(connection)
            if self._closed:
                self.close()

    def close(self) -> None:
        self._closed = True
        idle, self._idle = self._idle, []
        for connection in idle:
            connection.driver.close()
