"""What every row works with: fresh databases, and contenders timed in alternation."""

import itertools
import statistics
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

from capstan_dev import Installation, Server
from capstan_dev.releases import LAST_RELEASE, install_release
from capstan_dev.server import Setting

from .database import ROLE, Database, Load
from .results import Samples
from .turns import Turns

# Handles that many jobs and returns how many it handled a second.
Trial = Callable[[int], float]


@dataclass(frozen=True)
class Options:
    seconds: float
    rounds: int
    backlog: int
    smoke: bool


def _administer(server: Server, statement: str) -> None:
    with server.connect() as connection:
        connection.execute(statement)


class Bench:
    def __init__(self, server: Server, options: Options) -> None:
        self.options = options
        self.commit = "on"
        self.label = "start"
        self.cleanup = ExitStack()
        self.turns = Turns()
        self._server = server
        self._numbers = itertools.count()
        _administer(server, f"CREATE ROLE {ROLE} LOGIN")

    def size(self, full: int, smoke: int) -> int:
        return smoke if self.options.smoke else full

    def progress(self, text: str) -> None:
        line = f"{self.label}: {text}" if text else ""
        if sys.stderr.isatty():
            print(f"\r\033[K{line}", end="", file=sys.stderr, flush=True)
        elif line:
            print(line, file=sys.stderr, flush=True)

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Drops the databases and stops the processes that were made inside it."""
        outer = self.cleanup
        try:
            with ExitStack() as self.cleanup:
                yield
        finally:
            self.cleanup = outer

    def release_server(self) -> Server:
        """A second server with the same settings, which runs the last release."""
        installation = Installation.without_extension(self._server.installation.version)
        install_release(LAST_RELEASE, installation, optimize=not self.options.smoke)
        return self.other_server({}, installation)

    def other_server(self, settings: Mapping[str, Setting], installation: Installation | None = None) -> Server:
        """A further server, with the same settings but for these."""
        server = Server({**self._server.settings, **settings}, installation=installation)
        server.configure(unix_socket_directories=str(server.directory))
        self.cleanup.enter_context(server)
        _administer(server, f"CREATE ROLE {ROLE} LOGIN")
        return server

    def database(self, server: Server | None = None) -> Database:
        server = server or self._server
        name = f"bench_{next(self._numbers)}"
        _administer(server, f"CREATE DATABASE {name} OWNER {ROLE}")
        database = Database(server, name, self.turns)
        # Dropping also checkpoints, so the next workload starts with recycled WAL segments.
        self.cleanup.callback(_administer, server, f"DROP DATABASE {name} WITH (FORCE)")
        self.cleanup.callback(database.close)
        database.set("synchronous_commit", self.commit)
        return database

    def warm_up_server(self, server: Server | None = None) -> None:
        """Touches the shared buffers and leaves WAL segments to recycle, as on a server that has run for a while.

        Otherwise whichever system needs them first pays for getting them from the kernel.
        """
        self.progress("warming up a server")
        with self.scope():
            pages = self.size(250_000, 100)
            self.database(server).execute(
                f"""CREATE TABLE filler (page text);
                    ALTER TABLE filler ALTER page SET STORAGE plain;
                    INSERT INTO filler SELECT repeat('x', 8000) FROM generate_series(1, {pages})"""
            )
        _administer(server or self._server, "CHECKPOINT")

    def _rounds(self, names: list[str], rounds: int) -> Iterator[list[str]]:
        """Each round starts with another contender and goes the other way, so that none always follows the same one."""
        for number in range(rounds):
            self.progress(f"round {number + 1} of {rounds}")
            step = -1 if number % 2 else 1
            yield [names[(number + step * offset) % len(names)] for offset in range(len(names))]

    def alternate(self, measurements: Mapping[str, Callable[[], float]], splits: int = 1) -> Samples:
        samples: Samples = {name: [] for name in measurements}
        for names in self._rounds(list(measurements), self.options.rounds * splits):
            for name in names:
                samples[name].append(round(measurements[name](), 4))
        return samples

    def race(self, trials: Mapping[str, Trial], load: Load = Load()) -> Samples:
        """Rates over equal numbers of jobs, chosen so that a trial lasts `seconds` on average."""
        unit = load.clients * load.batch
        self.progress("warming up")
        warm_up = unit * max(1, self.size(2000, 8) // load.clients // min(load.batch, 20))
        rates = {name: trial(warm_up) for name, trial in trials.items()}
        samples: Samples = {name: [] for name in trials}
        for names in self._rounds(list(trials), self.options.rounds):
            wanted = statistics.harmonic_mean(list(rates.values())) * self.options.seconds
            jobs = unit * max(1, round(wanted / unit))
            rates = self.turns.share({name: partial(trials[name], jobs) for name in names})
            for name, rate in rates.items():
                samples[name].append(round(rate, 1))
        return samples
