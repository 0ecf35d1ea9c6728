"""pg_capstan, through its public functions."""

from ..database import ROLE, Database
from ..payloads import payload
from .interface import LeasingQueue

FILL_BATCH = 10_000


def with_extension(db: Database) -> Database:
    db.execute("CREATE EXTENSION pg_capstan")
    db.execute(f"SELECT capstan.grant_access('{ROLE}', 'worker')")
    return db


class Capstan(LeasingQueue):
    name = "capstan"
    schema = "capstan"
    enqueue_with_priority = "SELECT capstan.queue_enqueue('q', :payload, priority => :priority);"
    retry = "SELECT capstan.queue_retry(:handle, delay => '10 ms');"
    ack = "SELECT capstan.queue_ack(:handle);"
    ack_batch = "SELECT capstan.queue_ack_batch(:handle);"

    # With partitions, the jobs that a trial consumes are spread evenly over that many keys.
    partitions = 0

    def install(self) -> None:
        with_extension(self.db)

    def confine_role(self) -> None:
        """Release 0.1.0 has no grants by queue."""
        self.db.execute(f"SELECT capstan.revoke_access('{ROLE}'), capstan.grant_access('{ROLE}', 'worker', '{{q}}')")

    def configure(self, settings: str) -> None:
        self.db.execute(f"SELECT capstan.queue_configure('q', {settings})")

    def enqueue_script(self) -> str:
        if self.load.batch == 1:
            return "SELECT capstan.queue_enqueue('q', :payload);"
        return "SELECT * FROM capstan.queue_enqueue_batch('q', :payload);"

    def claim(self, columns: str) -> str:
        # The planner flattens the subquery.
        return f"""SELECT {columns} FROM (SELECT lease AS handle, payload
                   FROM capstan.queue_claim('q', 'worker', {self.load.batch})) AS claimed"""

    def insert(self, jobs: int) -> None:
        self._insert(jobs, "q", "", f"'key-' || n % {self.partitions}" if self.partitions else "")

    def add(self, jobs: int, queue: str = "q", options: str = "", key: str = "") -> None:
        """Adds jobs that stay. `key` is the SQL for the partition key of job number `n`."""
        self._insert(jobs, queue, options, key)
        self.expected += jobs

    def _insert(self, jobs: int, queue: str, options: str, key: str) -> None:
        for first in range(0, jobs, FILL_BATCH):
            size = min(FILL_BATCH, jobs - first)
            numbers = f"generate_series({first}, {first + size - 1}) AS n"
            payloads = f"array_fill('{payload(self.load.payload_size)}'::jsonb, ARRAY[{size}])"
            keys = key and f"partition_keys => ARRAY(SELECT {key} FROM {numbers})"
            arguments = ", ".join(filter(None, [f"'{queue}'", payloads, options, keys]))
            self.db.execute(f"SELECT count(*) FROM capstan.queue_enqueue_batch({arguments})")

    def count(self) -> int:
        return int(self.db.value("SELECT count(*) FROM capstan.jobs"))


class CapstanInBatch(Capstan):
    """Every job belongs to one batch."""

    def install(self) -> None:
        super().install()
        self.db.execute("SELECT capstan.batch_create('all', 'finished')")

    def insert(self, jobs: int) -> None:
        self._insert(jobs, "q", "batch => 'all'", "")
