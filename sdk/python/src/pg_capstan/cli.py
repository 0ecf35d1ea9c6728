"""The command pg-capstan."""

import argparse
import re
import sys
from collections.abc import Callable
from pathlib import Path

from .errors import CapstanError
from .loading import load_app, log_to_stderr
from .version import __version__
from .worker import reloading
from .worker.processes import Processes


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _quantity(units: dict[str, float], example: str) -> Callable[[str], float]:
    def parse(text: str) -> float:
        match = re.fullmatch(r"(\d+\.?\d*|\.\d+) *([a-z]*)", text.strip().lower())
        if not match or match[2] not in units:
            raise argparse.ArgumentTypeError(f"{text!r} is not like {example}")
        return float(match[1]) * units[match[2]]

    return parse


_seconds = _quantity({"": 1, "ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600}, "30, 30s or 5m")
_bytes = _quantity(
    {"": 2**20} | {unit + end: 2**power for unit, power in (("m", 20), ("g", 30)) for end in ("", "b", "ib")},
    "500MB or 2GB",
)


def add_worker_options(parser: argparse.ArgumentParser) -> None:
    option = parser.add_argument
    option("-Q", "--queues", "--queue", action="append", help="separated by commas (default: those of all tasks)")
    option("-c", "--concurrency", type=_count, help="how many handlers run at once (default: 10)")
    option("--processes", type=_count, help="run handlers in this many processes, one at a time in each")
    option("--memory-limit", type=_bytes, metavar="SIZE", help="replace a process that grows past this, such as 500MB")
    option("--drain-timeout", type=_seconds, metavar="SECONDS", help="how long handlers get on SIGTERM (default: 25)")
    option(
        "--timeout",
        type=_seconds,
        default=30,
        metavar="SECONDS",
        help="until a killed worker is relieved (default: 30)",
    )
    option("--consumer-group", metavar="NAME", help="the group that it claims jobs for")
    option("--reload", action="store_true", help="restart when a Python file under the current folder changes")
    option("--log-level", type=str.lower, choices=["debug", "info", "warning", "error"], default="info")


def run_worker(target: str, options: argparse.Namespace) -> None:
    if options.processes and options.concurrency:
        raise CapstanError("give --processes or --concurrency, not both: each process runs one handler at a time")
    if options.memory_limit and not options.processes:
        raise CapstanError("--memory-limit needs --processes")
    if options.reload and not reloading.is_reloaded():
        log_to_stderr(options.log_level)
        return reloading.supervise(Path.cwd())
    app = load_app(target)
    log_to_stderr(options.log_level)
    if not app.registry.kinds():
        raise CapstanError(f"{target} defines no task and no workflow; import their modules there")
    worker = app.worker(
        [name.strip() for names in options.queues or () for name in names.split(",") if name.strip()],
        concurrency=options.processes or options.concurrency or 10,
        drain_timeout=(1 if options.reload else 25) if options.drain_timeout is None else options.drain_timeout,
        timeout=options.timeout,
        consumer_group=options.consumer_group,
    )
    if options.processes:
        worker.executor = Processes(target, options.processes, int(options.memory_limit or 0), options.log_level)
    worker.run()
    app.close()


def main() -> None:
    parser = argparse.ArgumentParser(prog="pg-capstan", description="Tasks and workflows on PostgreSQL.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    worker = commands.add_parser("worker", help="run tasks and workflows until SIGTERM")
    apply = commands.add_parser("apply", help="apply the declared queues, bindings and schedules")
    for command in (worker, apply):
        command.add_argument("app", metavar="MODULE:NAME", help="the application, such as tasks:app")
    add_worker_options(worker)
    options = parser.parse_args()
    try:
        run_worker(options.app, options) if options.command == "worker" else load_app(options.app).apply()
    except CapstanError as error:
        sys.exit(f"pg-capstan: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
