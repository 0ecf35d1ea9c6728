"""Shows jobs and workflows running, in the database that the PG* variables name."""

import argparse
import signal
import subprocess
import sys
from pathlib import Path

import psycopg

from .drain import drain

ORDER_DEMO = Path(__file__).resolve().parents[2] / "python" / "order_demo.py"


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev demo", description=__doc__)
    parser.add_argument("--jobs", type=int, default=100_000, help="how many jobs to run (default: %(default)s)")
    parser.add_argument("--workers", type=int, default=4, help="how many processes run them (default: %(default)s)")
    options = parser.parse_args()
    if options.jobs < 10 or options.workers < 2:
        parser.error("the demo needs at least 10 jobs and 2 workers")
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    print("\n== A queue ==")
    with psycopg.connect(autocommit=True) as conn:
        if not drain(conn, options.jobs, options.workers):
            sys.exit("Some jobs did not end as they should.")
    print("\n== Durable workflows ==", flush=True)
    return subprocess.call([sys.executable, ORDER_DEMO])


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
    except psycopg.Error as error:
        sys.exit(f"demo: {error}")
