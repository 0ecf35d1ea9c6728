"""Builds, runs and tests pg_capstan on throwaway PostgreSQL servers, installing the packages that this takes."""

import argparse
import io
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from itertools import takewhile
from pathlib import Path

import psycopg

from .dashboard import show as show_dashboard
from .generate import remove_stale_headers, render_descriptions, render_headers, write
from .installation import Installation
from .lint import format_sources
from .packages import SUPPORTED_VERSIONS, require_packages, system_version
from .processes import ROOT, DevError, run, treat_termination_as_interrupt
from .python_libraries import PACKAGE_SOURCE
from .server import PRELOAD, Server
from .testing import SUITES, run_tests


def _versions(options: argparse.Namespace) -> list[int]:
    return [system_version() if name == "system" else int(name) for name in options.pg or ["system"]]


def _build(options: argparse.Namespace) -> Installation:
    return Installation.build(_versions(options)[-1], sanitize=options.sanitize)


def demo(options: argparse.Namespace) -> int:
    """watch real workers drain a queue and run workflows"""
    with Server(PRELOAD, installation=_build(options)) as server:
        environment = server.create_database("capstan").environment() | {"PYTHONPATH": str(PACKAGE_SOURCE)}
        return run([sys.executable, "-m", "demo", *options.arguments], environment, ROOT / "examples/demo")


def dashboard(options: argparse.Namespace) -> int:
    """serve the dashboard of a throwaway server with live traffic"""
    return show_dashboard(_build(options), options.arguments)


def psql(options: argparse.Namespace) -> int:
    """open psql on a throwaway server that has the extension"""
    with Server(PRELOAD, installation=_build(options)) as server:
        environment = server.create_database("capstan").environment()
        signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C cancels psql's query; it does not end the session.
        return run([server.program("psql"), *options.arguments], environment, Path.cwd())


def execute(options: argparse.Namespace) -> int:
    """run a command with the PG* variables set to such a server"""
    if not options.arguments:
        raise DevError("exec needs a command to run")
    with Server(PRELOAD, installation=_build(options)) as server:
        environment = server.create_database("capstan").environment()
        environment["PYTHONPATH"] += f"{os.pathsep}{PACKAGE_SOURCE}"
        return run(options.arguments, environment | {"CAPSTAN_SERVER_LOG": str(server.log_file)}, Path.cwd())


def test(options: argparse.Namespace) -> int:
    """run every test suite, or those named, with any further arguments for their runners"""
    named = list(takewhile(SUITES.__contains__, options.arguments))
    if options.arguments and not named:
        raise DevError(f"there is no suite {options.arguments[0]}; choose from {', '.join(SUITES)}")
    return run_tests(named or SUITES, _versions(options), options.sanitize, options.arguments[len(named) :])


def soak(options: argparse.Namespace) -> int:
    """run the crash tests at full length"""
    os.environ["CAPSTAN_SOAK"] = "1"
    arguments = ["test_crashes.py", "--timeout=3600", "--capture=no", *options.arguments]
    return run_tests(["integration"], _versions(options), options.sanitize, arguments)


def bench(options: argparse.Namespace) -> int:
    """run the benchmarks"""
    command = [sys.executable, "-m", "bench", *options.arguments]
    if {"-h", "--help"} & set(options.arguments):
        return run(command)
    require_packages("postgresql-{pg}-pgq3", "postgresql-{pg}-cron")
    return run(command, _build(options).environment())


def reformat(options: argparse.Namespace) -> int:
    """format the C++, Python and dashboard sources, or those in the paths given"""
    format_sources(options.arguments)
    return 0


def generate(options: argparse.Namespace) -> int:
    """write src/schema, sdk/api.json and the reference from the catalog"""
    with Server(installation=Installation.without_extension(_versions(options)[-1])) as server:
        headers = render_headers(server)
    remove_stale_headers(headers)
    write(headers)
    with Server(installation=_build(options)) as server:
        write(render_descriptions(server))
    return 0


COMMANDS: dict[str, Callable[[argparse.Namespace], int]] = {
    "demo": demo,
    "dashboard": dashboard,
    "psql": psql,
    "exec": execute,
    "test": test,
    "soak": soak,
    "bench": bench,
    "format": reformat,
    "generate": generate,
}


def _parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev",
        usage="./dev COMMAND [--pg N] [--sanitize] [ARGUMENT...]",
        description=__doc__,
        epilog="commands:\n"
        + "".join(f"  {name:<11}{command.__doc__}\n" for name, command in COMMANDS.items())
        + f"\nsuites: {', '.join(SUITES)}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
        add_help=False,
    )
    parser.add_argument(
        "--pg",
        action="append",
        choices=["system", *map(str, SUPPORTED_VERSIONS)],
        help="the PostgreSQL version, from conda-forge unless it is the distribution's; test takes several",
    )
    parser.add_argument("--sanitize", action="store_true", help="build with the address and undefined sanitizers")
    if not words or words[0] not in COMMANDS:
        parser.print_help()
        sys.exit(0 if words[:1] in ([], ["-h"], ["--help"], ["help"]) else f"\ndev: there is no command {words[0]}")
    options, arguments = parser.parse_known_args(words[1:])
    return argparse.Namespace(command=words[0], arguments=arguments, **vars(options))


def main() -> int:
    options = _parse(sys.argv[1:])
    treat_termination_as_interrupt()
    os.umask(0o022)  # The server's user must be able to read the installation.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)  # Keeps our lines in order with those of child processes.
    try:
        return COMMANDS[options.command](options)
    except (DevError, OSError, subprocess.SubprocessError, psycopg.Error) as error:
        print(f"dev: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
