"""Measures pg_capstan beside other queues on a throwaway server, and prints the ratios."""

import argparse
import dataclasses
import os
import re
import sys
import time
from pathlib import Path

import psycopg
from capstan_dev import ROOT, Server
from capstan_dev.processes import DevError, treat_termination_as_interrupt

from .harness import Bench, Options
from .report import publish
from .results import Ledger
from .rows import BOTH, ROWS, Row

SETTINGS = {
    "fsync": "on",
    "shared_buffers": "2GB",
    "max_wal_size": "8GB",
    "min_wal_size": "2GB",
    "checkpoint_timeout": "15min",
    "max_connections": "300",
    "jit": "off",
    "shared_preload_libraries": "pg_capstan",
}


def _parser() -> argparse.ArgumentParser:
    listing = "".join(f"  {row.table:<12}{row.name:<15}{row.measure.__doc__}\n" for row in ROWS)
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description=__doc__,
        epilog=f"tables and their rows:\n{listing}\n`./dev bench report` puts the results in docs/performance.md.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    option = parser.add_argument
    option("names", nargs="*", metavar="NAME", help="rows or tables (default: all but churn-long, cron-* and layouts)")
    option("--seconds", type=float, default=1.5, help="the average length of a timed trial (default: 1.5)")
    option("--rounds", type=int, default=3, help="trials of each system (default: 3)")
    option("--commit", choices=[*BOTH, "both"], help="synchronous_commit (default: off, and both for the main rows)")
    option("--backlog", type=int, default=1_000_000, help="the size of a large backlog (default: 1000000)")
    option("--set", action="append", default=[], metavar="SETTING=VALUE", help="a server setting")
    option("--results", type=Path, help="the JSON file to merge results into (default: build/bench.json)")
    option("--smoke", action="store_true", help="tiny sizes, to see that the rows run; the figures mean nothing")
    return parser


def _machine(server: Server) -> dict[str, str]:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return {
        "Processor": f"{processor[1] if processor else os.uname().machine}, {os.cpu_count()} cores",
        "Memory": f"{memory / 2**30:.0f} GiB",
        "Server": server.run("pg_config", "--version").strip(),
        "Settings": ", ".join(f"`{name} = {server.settings[name]}`" for name in SETTINGS),
    }


def _measure(bench: Bench, runs: list[tuple[Row, str]], ledger: Ledger, path: Path) -> int:
    """A row that fails is reported and does not stop the others. Returns the exit status."""
    start = time.monotonic()
    failed, missed = [], []
    bench.warm_up_server()
    for number, (row, bench.commit) in enumerate(runs, 1):
        minutes, seconds = divmod(int(time.monotonic() - start), 60)
        bench.label = f"[{number}/{len(runs)} {minutes}:{seconds:02}] {row.name}, commit {bench.commit}"
        try:
            with bench.scope():
                for result in row.measure(bench):
                    bench.progress("")
                    ledger.add(result := dataclasses.replace(result, row=row.name, commit=bench.commit))
                    ledger.save(path)
                    print(result, flush=True)
                    if not all(map(result.meets, result.must)):
                        missed.append(f"{result.title}, commit {result.commit}")
        except (DevError, psycopg.Error) as error:
            bench.progress("")
            print(f"{row.name} FAILED: {error}", flush=True)
            failed.append(row.name)
    print(f"\nFinished in {time.monotonic() - start:.0f} s. The results are in {path}.")
    for what, names in (("Missed a must", missed), ("Failed", failed)):
        for name in names:
            print(f"{what}: {name}")
    return 1 if failed else 0


def main() -> int:
    parser = _parser()
    arguments = parser.parse_intermixed_args()
    path = arguments.results or ROOT / "build" / ("bench-smoke.json" if arguments.smoke else "bench.json")
    ledger = Ledger.load(path)
    if arguments.names == ["report"]:
        publish(ledger)
        return 0

    rows: list[Row] = []
    for name in arguments.names:
        named = [row for row in ROWS if name == row.name or (name == row.table and row.by_default)]
        rows += named or parser.error(f"there is no row or table {name}; --help lists them")
    if min(arguments.seconds, arguments.rounds) <= 0 or arguments.backlog < 10_000:
        parser.error("--seconds and --rounds must be above 0, and --backlog at least 10000")
    if not all("=" in setting for setting in arguments.set):
        parser.error("--set takes SETTING=VALUE")
    commits = BOTH if arguments.commit == "both" else arguments.commit and [arguments.commit]
    rows = rows or [row for row in ROWS if row.by_default]
    runs = [(row, commit) for row in rows for commit in commits or row.commits]

    options = Options(arguments.seconds, arguments.rounds, arguments.backlog, smoke=False)
    settings = SETTINGS | dict(setting.split("=", 1) for setting in arguments.set)
    if arguments.smoke:
        options = Options(seconds=0.02, rounds=1, backlog=1000, smoke=True)
        settings |= {"fsync": "off", "shared_buffers": "128MB"}

    treat_termination_as_interrupt()
    server = Server(settings, capstan__self_checks=options.smoke)
    server.configure(unix_socket_directories=str(server.directory))
    with server:
        ledger.machine = _machine(server)
        return _measure(Bench(server, options), runs, ledger, path)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except DevError as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
