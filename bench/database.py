"""One system's own database on the benchmark's server, and pgbench runs against it."""

import re
import subprocess
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import psycopg
from capstan_dev import Server
from capstan_dev.processes import DevError
from capstan_dev.server import Connection

# Every timed call is made as this role, which is not a superuser.
ROLE = "bench"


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
    def __init__(self, server: Server, name: str) -> None:
        self.name = name
        socket_directory = quote(str(server.directory), safe="")
        self.url = f"postgresql://{ROLE}@{socket_directory}:{server.port}/{name}"
        self.admin = server.connect(name)
        self._pgbench = server.program("pgbench")
        self._connections = [self.admin]

    def connect(self) -> Connection:
        """A connection as the ordinary role, closed with the database."""
        self._connections.append(psycopg.connect(self.url, autocommit=True, prepare_threshold=0))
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
        length = f"--transactions={jobs // load.batch // load.clients}"
        return load.batch * self._run(script, load, length, variables)

    def run_for(self, script: str, load: Load, seconds: int, **variables: str) -> float:
        return load.batch * self._run(script, load, f"--time={seconds}", variables)

    def _run(self, script: str, load: Load, length: str, variables: dict[str, str]) -> float:
        command = [str(self._pgbench), "--no-vacuum", "--file=-", length]
        command += [f"--client={load.clients}", f"--jobs={min(load.clients, 2)}"]
        command += [f"--protocol={load.protocol}"]
        command += [f"--define={name}={value}" for name, value in variables.items()]
        done = subprocess.run([*command, self.url], input=script, capture_output=True, text=True)
        rate = re.search(r"^tps = ([\d.]+)", done.stdout, re.MULTILINE)
        # pgbench exits with 0 after a deadlock or a serialisation failure.
        if done.returncode != 0 or not rate or "failed transactions: 0 " not in done.stdout:
            raise DevError(f"pgbench failed on\n{script}\n{done.stderr or done.stdout}")
        return float(rate[1])

    def close(self) -> None:
        for connection in self._connections:
            connection.close()
