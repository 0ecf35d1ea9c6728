"""Works on the queue "emails" until SIGTERM."""

import signal
import sys

from dispatcher import Connection, Dispatcher, Row

CLAIM = """
    SELECT lease, payload
    FROM capstan.queue_claim(%s, %s, lease_duration => %s, wait => '1 second')"""


def send_email(to: str) -> None:
    if "@" not in to:
        raise ValueError(f"not an address: {to}")
    sys.stdout.write(f"sent to {to}\n")


def execute(conn: Connection, job: Row) -> None:
    try:
        send_email(job["payload"]["to"])
    except Exception as error:
        conn.execute("SELECT capstan.queue_retry(%s, %s)", [job["lease"], repr(error)])
    else:
        conn.execute("SELECT capstan.queue_ack(%s)", [job["lease"]])


if __name__ == "__main__":
    dispatcher = Dispatcher("emails")
    signal.signal(signal.SIGTERM, lambda *_: dispatcher.stopping.set())
    dispatcher.serve(CLAIM, execute)
