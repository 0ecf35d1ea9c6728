"""A hand-written SKIP LOCKED queue. It has no fencing and never recovers a lease."""

from ..payloads import payload
from .interface import LeasingQueue


class Baseline(LeasingQueue):
    name = "baseline"
    schema = "public"
    enqueue_with_priority = "INSERT INTO job (payload, priority) VALUES (:payload, :priority) RETURNING id;"
    retry = """UPDATE job SET leased_until = NULL, run_at = now() + '10 ms'
               WHERE id = :handle;"""
    ack = "DELETE FROM job WHERE id = :handle;"
    ack_batch = "DELETE FROM job WHERE id = ANY(:handle::bigint[]);"

    def install(self) -> None:
        self.db.connect().execute(
            """CREATE TABLE job (
                   id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
                   run_at timestamptz NOT NULL DEFAULT now(),
                   leased_until timestamptz,
                   priority integer NOT NULL DEFAULT 0,
                   attempts integer NOT NULL DEFAULT 0,
                   payload jsonb NOT NULL);
               CREATE INDEX ON job (priority, run_at, id) WHERE leased_until IS NULL""",
            prepare=False,
        )
        # Its best plans, whatever the statistics say and with no time spent on planning.
        for setting in ("enable_seqscan", "enable_bitmapscan", "enable_sort"):
            self.db.set(setting, "off")
        self.db.set("plan_cache_mode", "force_generic_plan")

    def enqueue_script(self) -> str:
        if self.load.batch == 1:
            return "INSERT INTO job (payload) VALUES (:payload) RETURNING id;"
        return "INSERT INTO job (payload) SELECT unnest(:payload::jsonb[]) RETURNING id;"

    def claim(self, columns: str) -> str:
        update = f"""UPDATE job SET leased_until = now() + '5 s', attempts = attempts + 1
                     WHERE id = ANY(ARRAY(
                         SELECT id FROM job WHERE leased_until IS NULL AND run_at <= now()
                         ORDER BY priority, run_at, id LIMIT {self.load.batch}
                         FOR UPDATE SKIP LOCKED))
                     RETURNING id AS handle, payload"""
        if self.load.batch == 1:
            return update
        return f"WITH claimed AS ({update}) SELECT {columns} FROM claimed"

    def insert(self, jobs: int) -> None:
        self.db.execute(
            "INSERT INTO job (payload) SELECT %s::jsonb FROM generate_series(1, %s)",
            payload(self.load.payload_size),
            jobs,
        )

    def count(self) -> int:
        return int(self.db.value("SELECT count(*) FROM job"))
