"""Works on the queue "emails" until SIGTERM. `pg-capstan worker send_emails:app` does the same."""

import sys

from pg_capstan import Capstan

app = Capstan()


@app.task(queue="emails", timeout=30)
def send_email(to: str) -> None:
    if "@" not in to:
        raise ValueError(f"not an address: {to}")
    sys.stdout.write(f"sent to {to}\n")


if __name__ == "__main__":
    app.worker().run()
