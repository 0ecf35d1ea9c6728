"""PgQ, which hands out whole batches and has no per-job ack.

A PgQ queue feeds a consumer one batch at a time, so each client gets a queue of its own.
Ticks are made outside the timed part.
"""

from ..database import ROLE
from ..payloads import payload
from .interface import Queue


class PgQ(Queue):
    name = "PgQ"

    def install(self) -> None:
        self.db.execute(f"CREATE EXTENSION pgq; GRANT pgq_admin TO {ROLE}")
        self.db.execute("SET synchronous_commit = off")
        for client in range(self.load.clients):
            self.db.execute(f"SELECT pgq.create_queue('{client}')")
            self.db.execute(f"SELECT pgq.register_consumer('{client}', 'worker')")

    def enqueue_script(self) -> str:
        if self.load.batch == 1:
            return "SELECT pgq.insert_event(:client_id, 'job', :payload);"
        return "SELECT pgq.insert_event(:client_id, 'job', p) FROM unnest(:payload::text[]) AS p;"

    def consume_script(self) -> str:
        return """
            SELECT batch, string_agg(ev_data, ' ') AS payloads
            FROM pgq.next_batch(:client_id, 'worker') AS batch, pgq.get_batch_events(batch)
            GROUP BY batch \\gset
            SELECT pgq.finish_batch(:batch);
        """

    def insert(self, jobs: int) -> None:
        for _ in range(jobs // self.load.batch // self.load.clients):
            self.db.execute(
                """SELECT count(pgq.insert_event(queue_name, 'job', %s))
                   FROM pgq.queue, generate_series(1, %s)""",
                payload(self.load.payload_size),
                self.load.batch,
            )
            self._tick()

    def _tick(self) -> None:
        self.db.execute("SELECT pgq.force_tick(queue_name), pgq.ticker(queue_name) FROM pgq.queue")

    def consume(self, jobs: int) -> float:
        if self.load.batch > 1:
            return super().consume(jobs)
        # Events that were enqueued one by one leave in one batch for each client.
        self._tick()
        return self.run(self.consume_script(), self.load.clients, -jobs) * jobs / self.load.clients

    def vacuum(self) -> None:
        self.db.execute("VACUUM pgq.subscription")
        self.db.execute("ANALYZE pgq.tick, pgq.subscription")

    def count(self) -> int:
        """Events that were not yet committed at the consumer's last finished tick."""
        positions = self.db.admin.execute(
            """SELECT queue_data_pfx, tick_snapshot::text
               FROM pgq.queue JOIN pgq.subscription ON sub_queue = queue_id
               JOIN pgq.tick ON tick_queue = queue_id AND tick_id = sub_last_tick"""
        ).fetchall()
        unread = "SELECT count(*) FROM {} WHERE NOT txid_visible_in_snapshot(ev_txid, %s)"
        return sum(self.db.value(unread.format(table), snapshot) for table, snapshot in positions)
