"""Builds the dashboard, shows it on a busy throwaway server, and runs its tests."""

import subprocess
from collections.abc import Sequence

from .installation import Installation
from .packages import build_node_package, require_node_modules, require_programs
from .processes import ROOT, run, scratch_directory
from .server import Server
from .tally import Tally, read_junit

PACKAGE = ROOT / "dashboard"
TESTS = ROOT / "test/dashboard"
PROGRAM = PACKAGE / "bin/pg-capstan-dashboard.js"


def require_dashboard() -> None:
    build_node_package(PACKAGE, "dist/BUNDLED-LICENSES.txt")


def require_browser() -> None:
    require_programs(chromium="chromium")
    require_node_modules(TESTS)


def show(installation: Installation, arguments: Sequence[str]) -> int:
    require_dashboard()
    with Server(
        installation=installation, capstan__stats_interval="2s", shared_preload_libraries="pg_capstan"
    ) as server:
        database = server.create_database("shop")
        with database.connect() as connection:
            connection.execute((PACKAGE / "demo/past.sql").read_bytes())
        environment = database.environment() | {"NODE_NO_WARNINGS": "1"}
        with subprocess.Popen(["node", PACKAGE / "demo/traffic.js"], env=environment) as traffic:
            try:
                return run(["node", PROGRAM, "--port=0", *arguments], environment)
            finally:
                traffic.terminate()


def test(installation: Installation, arguments: Sequence[str]) -> Tally:
    require_dashboard()
    require_browser()
    require_programs(prometheus="prometheus", git="git")
    options = [argument for argument in arguments if argument.startswith("-")]
    names = [argument for argument in arguments if argument not in options]
    files = [TESTS / f"{name}.test.js" for name in names] or sorted(TESTS.glob("*.test.js"))
    report = scratch_directory("dashboard", for_server=False) / "report.xml"
    reporters = ["--test-reporter=spec", "--test-reporter-destination=stdout"]
    reporters += ["--test-reporter=junit", f"--test-reporter-destination={report}"]
    with Server(
        installation=installation, capstan__stats_interval="500ms", shared_preload_libraries="pg_capstan"
    ) as server:
        command = ["node", "--test", "--test-concurrency=2", *reporters, *options, *map(str, files)]
        status = run(command, server.environment() | {"NODE_NO_WARNINGS": "1"})
    return read_junit(report).given_status(status)
