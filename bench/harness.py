"""What every row works with: fresh databases, and contenders timed in alternation."""

import itertools
import statistics
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from capstan_dev import Server

from .database import ROLE, Database, Load
from .results import Samples

# Handles that many jobs and returns how many it handled a second.
Trial = Callable[[int], float]


@dataclass(frozen=True)
class Options:
    seconds: float
    rounds: int
    backlog: int
    smoke: bool


class Bench:
    def __init__(self, server: Server, options: Options) -> None:
        self.options = options
        self.commit = "on"
        self.label = ""
        self.cleanup = ExitStack()
        self._server = server
        self._numbers = itertools.count()
        self._administer(f"CREATE ROLE {ROLE} LOGIN")

    def _administer(self, statement: str) -> None:
        with self._server.connect() as connection:
            connection.execute(statement)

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

    def database(self) -> Database:
        name = f"bench_{next(self._numbers)}"
        self._administer(f"CREATE DATABASE {name} OWNER {ROLE}")
        database = Database(self._server, name)
        # Dropping also checkpoints, so the next workload starts with recycled WAL segments.
        self.cleanup.callback(self._administer, f"DROP DATABASE {name} WITH (FORCE)")
        self.cleanup.callback(database.close)
        database.set("synchronous_commit", self.commit)
        return database

    def _turns(self, names: list[str], rounds: int) -> Iterator[list[str]]:
        """Each round starts with another contender, so that none always follows the same one."""
        for number in range(rounds):
            self.progress(f"round {number + 1} of {rounds}")
            first = number % len(names)
            yield names[first:] + names[:first]

    def alternate(self, measurements: Mapping[str, Callable[[], float]]) -> Samples:
        samples: Samples = {name: [] for name in measurements}
        for names in self._turns(list(measurements), self.options.rounds):
            for name in names:
                samples[name].append(round(measurements[name](), 4))
        return samples

    def race(self, trials: Mapping[str, Trial], load: Load = Load(), splits: int = 1) -> Samples:
        """Rates over equal numbers of jobs, chosen so that a trial lasts `seconds` on average.

        With `splits` the same time is spent on that many times more, and shorter, rounds.
        """
        unit = load.clients * load.batch
        self.progress("warming up")
        warm_up = unit * max(1, self.size(800, 8) // load.clients // min(load.batch, 20))
        rates = {name: trial(warm_up) for name, trial in trials.items()}
        samples: Samples = {name: [] for name in trials}
        for names in self._turns(list(trials), self.options.rounds * splits):
            wanted = statistics.harmonic_mean(list(rates.values())) * self.options.seconds / splits
            jobs = unit * max(1, round(wanted / unit))
            for name in names:
                rates[name] = trials[name](jobs)
                samples[name].append(round(rates[name], 1))
        return samples
