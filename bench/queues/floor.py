"""The least that storing a payload can cost: an INSERT into a table with no index."""

from .interface import Sink


class Floor(Sink):
    name = "floor"

    def install(self) -> None:
        self.db.connect().execute("CREATE TABLE floor (payload jsonb)")

    def enqueue_script(self) -> str:
        if self.load.batch == 1:
            return "INSERT INTO floor VALUES (:payload);"
        return "INSERT INTO floor SELECT unnest(:payload::jsonb[]);"

    def insert_twice(self, jobs: int) -> float:
        """As many commits as a claim and an ack take, with the least work in them."""
        return self.run(f"{self.enqueue_script()}\n{self.enqueue_script()}", jobs, 2 * jobs)

    def count(self) -> int:
        return int(self.db.value("SELECT count(*) FROM floor"))
