"""A throwaway PostgreSQL server on loopback, and the databases in it."""

import itertools
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psycopg
from psycopg import sql

from .installation import SUPERUSER, Installation
from .password import password_file, password_hash
from .processes import DevError, at_exit, free_port, output_of, scratch_directory, unprivileged

Setting = str | int | float | bool
Connection = psycopg.Connection[tuple[Any, ...]]

HOST = "127.0.0.1"
PATIENCE_SECONDS = 120
STOP_SIGNALS = {"smart": signal.SIGTERM, "fast": signal.SIGINT, "immediate": signal.SIGQUIT}
DEFAULT_SETTINGS: Mapping[str, Setting] = {
    "listen_addresses": HOST,
    "unix_socket_directories": "",
    "fsync": False,
    "capstan.self_checks": True,
    "timezone": "UTC",
    "lc_messages": "C",
    "max_prepared_transactions": 20,
    "max_worker_processes": 16,
}
PRELOAD: Mapping[str, Setting] = {"shared_preload_libraries": "pg_capstan"}


class Server:
    """A new cluster, not yet started. Use it in a `with` statement, or call start() and later destroy().

    Settings are given as a mapping or by keyword, where `capstan__maintenance` means `capstan.maintenance`.
    `data` puts the cluster in a directory of the caller's, or adopts the one that is there, such as a restored backup.

    Every connection needs the password, which dsn(), environment(), connect() and run() supply. To log in as another
    role, create it with LOGIN and pass its name to one of them as `user`.
    """

    def __init__(
        self,
        settings: Mapping[str, Setting] | None = None,
        *,
        installation: Installation | None = None,
        standby_of: "Server | None" = None,
        data: Path | None = None,
        **more_settings: Setting,
    ) -> None:
        self.installation = installation or Installation.current()
        self.host = HOST
        self.port = free_port()
        self.directory = scratch_directory("server")
        self.data = data or self.directory / "data"
        self.log_file = self.directory / "server.log"
        self.log_file.touch()
        self.settings = dict(DEFAULT_SETTINGS)
        self._postmaster: subprocess.Popen[bytes] | None = None
        self._database_numbers = itertools.count(1)
        self._standbys: list[Server] = []
        at_exit(self.destroy)
        if standby_of:
            self.run("pg_basebackup", "-d", standby_of.dsn(), "-D", self.data, "-R", "--checkpoint=fast", "--no-sync")
        else:
            if not (self.data / "PG_VERSION").exists():
                output_of(["cp", "-aT", self.installation.empty_cluster, self.data])
            with (self.data / "postgresql.conf").open("a") as configuration:
                configuration.write("include 'throwaway.conf'\n")
        self.configure(settings, **more_settings)

    def __enter__(self) -> "Server":
        return self.start()

    def __exit__(self, *_error: object) -> None:
        self.destroy()

    @property
    def running(self) -> bool:
        return self._postmaster is not None and self._postmaster.poll() is None

    @property
    def pid(self) -> int:
        if self._postmaster is None:
            raise DevError("the server has not been started")
        return self._postmaster.pid

    def configure(self, settings: Mapping[str, Setting] | None = None, **more_settings: Setting) -> None:
        """Changes settings in the configuration file, which a running server is told to reload."""
        self.settings |= {name.replace("__", "."): it for name, it in {**(settings or {}), **more_settings}.items()}
        with (self.data / "throwaway.conf").open("w") as configuration:
            for name, value in (self.settings | {"port": self.port}).items():
                quoted = str(value).replace("\\", "\\\\").replace("'", "''")
                configuration.write(f"{name} = '{quoted}'\n")
        if self.running:
            os.kill(self.pid, signal.SIGHUP)

    def start(self) -> "Server":
        if not self.running:
            with self.log_file.open("ab") as log:
                self._postmaster = subprocess.Popen(
                    [self.program("postgres"), "-D", self.data],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    cwd=self.directory,
                    env=self.installation.server_environment() | {"PGPASSFILE": str(password_file())},
                    start_new_session=True,  # Ctrl-C in psql is for the query, not for the server.
                    **unprivileged(),
                )
        self.wait_until_ready()
        return self

    def wait_until_ready(self) -> None:
        """Returns once the server accepts connections, as after a start or the crash of a backend."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.running and time.monotonic() < deadline:
            if self._owns_its_port() and psycopg.pq.PGconn.ping(self.dsn().encode()) == psycopg.pq.Ping.OK:
                return
            time.sleep(0.02)
        raise DevError(f"the server did not start:\n{self.log()[-4000:]}")

    def _owns_its_port(self) -> bool:
        # The postmaster adds its address to this file after binding; until then the port could be someone else's.
        with suppress(FileNotFoundError):
            lines = (self.data / "postmaster.pid").read_text().splitlines()
            return len(lines) > 5 and lines[0] == str(self.pid) and bool(lines[5])
        return False

    def stop(self, mode: str = "fast") -> None:
        """Shuts down in one of pg_ctl's modes: smart, fast or immediate."""
        if self._postmaster and self.running:
            self._postmaster.send_signal(STOP_SIGNALS[mode])
            self._postmaster.wait(PATIENCE_SECONDS)

    def restart(self, mode: str = "fast") -> None:
        self.stop(mode)
        self.start()

    def kill(self) -> None:
        """Sends SIGKILL to the postmaster and all its children, and waits until they are gone."""
        if not self._postmaster or not self.running:
            return
        self._postmaster.send_signal(signal.SIGSTOP)  # So that it starts no child behind our back.
        os.waitid(os.P_PID, self.pid, os.WSTOPPED)
        children = subprocess.run(["pgrep", "--parent", str(self.pid)], capture_output=True, text=True).stdout.split()
        for child in children:
            os.kill(int(child), signal.SIGKILL)
        for child in children:
            while "State:\tZ" not in Path(f"/proc/{child}/status").read_text():
                time.sleep(0.005)
        self._postmaster.kill()
        self._postmaster.wait()

    def destroy(self) -> None:
        """Stops the server and its standbys, and removes their files."""
        for standby in self._standbys:
            standby.destroy()
        self.stop("immediate")
        shutil.rmtree(self.directory, ignore_errors=True)

    def standby(self, name: str = "standby", **settings: Setting) -> "Server":
        """A running streaming standby of this server. Its name is the one for synchronous_standby_names."""
        inherited = self.settings | {"cluster_name": name, "synchronous_standby_names": ""}
        self._standbys.append(Server(inherited, installation=self.installation, standby_of=self))
        self._standbys[-1].configure(settings)
        return self._standbys[-1].start()

    def promote(self) -> None:
        self.run("pg_ctl", "promote", "--wait", "-D", self.data)

    def log(self) -> str:
        return self.log_file.read_text(errors="replace")

    def program(self, name: str) -> Path:
        return self.installation.program(name)

    def run(
        self, program: str, *arguments: str | Path, user: str = SUPERUSER, starts_servers: bool = False, **options: Any
    ) -> str:
        """Runs one of PostgreSQL's programs against this server, as its system user and in its directory."""
        command = [self.program(program), *arguments]
        environment = self.environment(user=user) | (self.installation.server_environment() if starts_servers else {})
        return output_of(command, cwd=self.directory, env=environment, **unprivileged(), **options)

    def give_password(self, role: str) -> None:
        """Gives the role the password that clients are supplied with, unless it has one."""
        if role == SUPERUSER:
            return
        with self.connect() as connection:
            lacks_one = "SELECT FROM pg_authid WHERE rolname = %s AND rolpassword IS NULL"
            if connection.execute(lacks_one, [role]).rowcount:
                connection.execute(sql.SQL("ALTER ROLE {} PASSWORD {}").format(sql.Identifier(role), password_hash()))

    def dsn(self, dbname: str = "postgres", user: str = SUPERUSER) -> str:
        self.give_password(user)
        return psycopg.conninfo.make_conninfo(
            host=self.host, port=self.port, dbname=dbname, user=user, passfile=str(password_file())
        )

    def environment(self, dbname: str = "postgres", user: str = SUPERUSER) -> dict[str, str]:
        """An environment in which clients connect to this server."""
        self.give_password(user)
        target = {"PGHOST": self.host, "PGPORT": str(self.port), "PGUSER": user, "PGDATABASE": dbname}
        return self.installation.environment() | target | {"PGPASSFILE": str(password_file())}

    def connect(
        self, dbname: str = "postgres", *, user: str = SUPERUSER, autocommit: bool = True, **options: Any
    ) -> Connection:
        return psycopg.connect(self.dsn(dbname, user), autocommit=autocommit, **options)

    def create_database(self, name: str | None = None, *, extension: bool = True, options: str = "") -> "Database":
        """A new database with the extension in it. The options are those of CREATE DATABASE."""
        database = Database(self, name or f"db{next(self._database_numbers)}")
        with self.connect() as connection:
            connection.execute(sql.SQL("CREATE DATABASE {} ").format(sql.Identifier(database.name)) + sql.SQL(options))
        if extension:
            with database.connect() as connection:
                connection.execute("CREATE EXTENSION pg_capstan")
        return database


@dataclass(frozen=True)
class Database:
    server: Server
    name: str

    @property
    def dsn(self) -> str:
        return self.server.dsn(self.name)

    def environment(self, user: str = SUPERUSER) -> dict[str, str]:
        return self.server.environment(self.name, user)

    def connect(self, *, autocommit: bool = True, **options: Any) -> Connection:
        return self.server.connect(self.name, autocommit=autocommit, **options)

    def drop(self) -> None:
        with self.server.connect() as connection:
            prepared = connection.execute("SELECT gid FROM pg_prepared_xacts WHERE database = %s", [self.name])
            for (transaction,) in prepared.fetchall():
                with self.connect() as inside:
                    inside.execute(sql.SQL("ROLLBACK PREPARED {}").format(transaction))
            connection.execute(sql.SQL("DROP DATABASE IF EXISTS {} WITH (FORCE)").format(sql.Identifier(self.name)))
