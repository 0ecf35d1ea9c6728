"""The timed trials, written once so that every system is driven and checked alike."""

from abc import ABC, abstractmethod

from ..database import Database, Load, expect
from ..payloads import parameter

# Jobs left over after a trial, so that its last claims are as full as its first.
SPARE_JOBS = 2000


class Sink(ABC):
    """Something that stores payloads. Its scripts get a payload, or a batch, as `:payload`."""

    name: str

    def __init__(self, db: Database, load: Load = Load()) -> None:
        self.db = db
        self.load = load
        self.expected = 0
        self.variables = {"payload": parameter(load.payload_size, load.batch)}
        self.install()

    @abstractmethod
    def install(self) -> None:
        ...

    @abstractmethod
    def enqueue_script(self) -> str:
        ...

    @abstractmethod
    def count(self) -> int:
        ...

    def check(self) -> None:
        expect(f"jobs in {self.name}", self.count(), self.expected)

    def run(self, script: str, jobs: int, change: int) -> float:
        """Times a script that should change the number of stored jobs by `change`."""
        rate = self.db.run(script, self.load, jobs, **self.variables)
        self.expected += change
        self.check()
        return rate

    def enqueue(self, jobs: int) -> float:
        return self.run(self.enqueue_script(), jobs, +jobs)


class Queue(Sink):
    @abstractmethod
    def consume_script(self) -> str:
        """Receives one batch with its payloads, then finishes it in a second transaction."""

    @abstractmethod
    def insert(self, jobs: int) -> None:
        """Adds ready jobs by the fastest way there is."""

    @abstractmethod
    def vacuum(self) -> None:
        ...

    def fill(self, jobs: int) -> None:
        self.insert(jobs)
        self.expected += jobs

    def consume(self, jobs: int) -> float:
        return self.run(self.consume_script(), jobs, -jobs)

    def drain(self, jobs: int) -> float:
        """Times the claims and acks of jobs that were added beforehand."""
        self.fill(jobs if self.expected else jobs + SPARE_JOBS)
        self.vacuum()
        return self.consume(jobs)


class LeasingQueue(Queue):
    """A queue that claims, retries and acks job by job."""

    schema: str
    # Takes `:payload` and `:priority`.
    enqueue_with_priority: str
    # These take `:handle`, which is whatever a claim returns to finish a job with.
    retry: str
    ack: str
    ack_batch: str

    @abstractmethod
    def claim(self, columns: str) -> str:
        """A claim of one batch that selects `columns`, made of `handle` and `payload`."""

    def claim_script(self) -> str:
        # pgbench can keep only one row, so a batch arrives as one array and one text.
        if self.load.batch == 1:
            return self.claim("handle, payload") + " \\gset\n"
        columns = "array_agg(handle) AS handle, string_agg(payload::text, ' ') AS payloads"
        return self.claim(columns) + " \\gset\n"

    def consume_script(self) -> str:
        return self.claim_script() + (self.ack if self.load.batch == 1 else self.ack_batch)

    def cycle(self, jobs: int) -> float:
        """Times whole lives of jobs: enqueue, claim and ack, with a short standing backlog."""
        if not self.expected:
            self.fill(SPARE_JOBS)
        self.vacuum()
        return self.run(f"{self.enqueue_script()}\n{self.consume_script()}", jobs, 0)

    def churn(self, jobs: int) -> float:
        """Like `cycle`, over three priorities, with a tenth of the jobs retried and no vacuum."""
        script = f"""
            \\set priority random(0, 2)
            {self.enqueue_with_priority}
            {self.claim_script()}
            \\if random(1, 10) = 1
                {self.retry}
                {self.claim_script()}
            \\endif
            {self.ack}
        """
        return self.db.run(script, self.load, jobs, **self.variables)

    def over_tables(self, aggregate: str) -> str:
        return f"""SELECT {aggregate} FROM pg_class
                   WHERE relnamespace = '{self.schema}'::regnamespace AND relkind = 'r'
                     AND pg_relation_size(oid) > 0"""

    def vacuum(self) -> None:
        tables = self.db.value(self.over_tables("string_agg(oid::regclass::text, ', ')"))
        self.db.execute(f"VACUUM (TRUNCATE false) {tables}")

    def megabytes(self) -> float:
        return float(self.db.value(self.over_tables("sum(pg_total_relation_size(oid))"))) / 1e6
