"""One system's own database on the benchmark's server, and pgbench runs against it."""

import re
import subprocess
import tempfile
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import psycopg
from capstan_dev import Server
from capstan_dev.processes import DevError
from capstan_dev.server import Connection

from .turns import Turns

# Every timed call is made as this role, which is not a superuser.
ROLE = "bench"
# Ample for one client. Only if they all connect within the first turn is pgbench's own timing of that of any use.
CONNECTING_SECONDS = 0.015


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise DevError(f"{what}: expected {wanted}, found {found}")


def scalar(connection: Connection, query: str, *parameters: object) -> Any:
    return connection.execute(query, parameters or None).fetchall()[0][0]


@dataclass(frozen=True)
class Load:
    """How pgbench drives a queue."""

    clients: int = 4
    batch: int = 1
    payload_size: int = 200
    protocol: str = "prepared"


class Database:
    def __init__(self, server: Server, name: str, turns: Turns) -> None:
        self.name = name
        self._turns = turns
        socket_directory = quote(str(server.directory), safe="")
        self.url = f"postgresql://{ROLE}@{socket_directory}:{server.port}/{name}"
        self.tcp_url = f"postgresql://{ROLE}@{server.host}:{server.port}/{name}"
        self.environment = server.environment(name, ROLE)
        self.admin = server.connect(name)
        self._pgbench = server.program("pgbench")
        self._connections = [self.admin]

    def connect(self) -> Connection:
        """A connection as the ordinary role, closed with the database."""
        passfile = self.environment["PGPASSFILE"]
        self._connections.append(psycopg.connect(self.url, passfile=passfile, autocommit=True, prepare_threshold=0))
        return self._connections[-1]

    def execute(self, query: str, *parameters: object) -> None:
        self.admin.execute(query, parameters or None)

    def value(self, query: str, *parameters: object) -> Any:
        return scalar(self.admin, query, *parameters)

    def set(self, setting: str, value: str) -> None:
        """Applies to connections made from now on."""
        self.execute(f"ALTER DATABASE {self.name} SET {setting} = {value}")

    def hold_snapshot(self) -> None:
        """Keeps vacuum from removing any row of this database until it is dropped."""
        self.connect().execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1", prepare=False)

    def run(self, script: str, load: Load, jobs: int, **variables: str) -> float:
        """Jobs a second, over as many runs of a script that handles one batch as `jobs` takes."""
        transactions = jobs // load.batch // load.clients
        command = [str(self._pgbench), "--no-vacuum", "--file=-", f"--transactions={transactions}"]
        command += [f"--client={load.clients}", f"--jobs={min(load.clients, 2)}"]
        command += [f"--protocol={load.protocol}"]
        command += [f"--define={name}={value}" for name, value in variables.items()]
        with tempfile.TemporaryFile("w+") as given, tempfile.TemporaryFile("w+") as printed:
            given.write(script)
            given.seek(0)
            with subprocess.Popen(
                [*command, self.url], env=self.environment, stdin=given, stdout=printed, stderr=printed, text=True
            ) as run:
                seconds = self._turns.run_process(run, first_turn=load.clients * CONNECTING_SECONDS)
            printed.seek(0)
            output = printed.read()
        connecting = re.search(r"^initial connection time = ([\d.]+) ms", output, re.MULTILINE)
        # pgbench exits with 0 after a deadlock or a serialisation failure.
        if run.returncode != 0 or not connecting or "failed transactions: 0 " not in output:
            raise DevError(f"pgbench ended with status {run.returncode} on\n{script}\n{output}")
        if float(connecting[1]) / 1000 < load.clients * CONNECTING_SECONDS:
            seconds -= float(connecting[1]) / 1000
        return transactions * load.clients * load.batch / seconds

    def close(self) -> None:
        for connection in self._connections:
            connection.close()
