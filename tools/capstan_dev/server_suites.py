"""The test suites that need a server. Each takes the user's arguments and returns its tally."""

import os
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from .installation import Installation
from .packages import require_node_modules, require_packages
from .processes import BUILD, CORES, ROOT, Command, DevError, run, scratch_directory
from .server import PRELOAD, Server
from .tally import Tally, read_junit

INTEGRATION_PACKAGES = (
    *("python3-psutil", "python3-yaml", "tzdata", "pgbouncer", "prometheus", "postgresql-{pg}-plproxy"),
    *("clang-format", "git"),
    *("default-jdk-headless", "libpostgresql-jdbc-java", "golang-go", "golang-github-lib-pq-dev"),
)


def _find(directory: Path, suffix: str, name: str) -> list[Path]:
    """The tests that have this name, or are in a folder that has it."""
    stem = Path(name).stem
    files = sorted({*directory.rglob(stem + suffix), *directory.glob(f"{stem}/*{suffix}")})
    if not files:
        raise DevError(f"no such tests in {directory.relative_to(ROOT)}: {name}")
    return files


def _select(directory: Path, suffix: str, names: Sequence[str]) -> list[Path]:
    """The tests that were named, by path or by bare name, or else all."""
    return [file for name in names or ["*"] for file in _find(directory, suffix, name)]


def _run_and_echo(command: Command, environment: Mapping[str, str]) -> tuple[int, str]:
    lines = []
    with subprocess.Popen(command, env=environment, cwd=ROOT, stdout=subprocess.PIPE, errors="replace") as runner:
        for line in runner.stdout or ():
            print(line, end="")
            lines.append(line)
    return runner.returncode, "".join(lines)


def _report_crash(server: Server) -> None:
    if "terminated by signal" in server.log():
        print(f"The server crashed:\n{server.log()[-4000:]}")


def _pg_regress(installation: Installation, runner: str, inputs: Path, tests: Sequence[Path]) -> Tally:
    results = BUILD / Path(runner).parent
    results.mkdir(parents=True, exist_ok=True)
    command: Command = [
        installation.path("pkglibdir") / "pgxs/src/test" / runner,
        f"--bindir={installation.bindir}",
        f"--inputdir={inputs}",
        f"--outputdir={results}",
        "--load-extension=pg_capstan",
        *(test.stem for test in tests),
    ]
    with Server(installation=installation, capstan__maintenance=False) as server:
        status, output = _run_and_echo(command, server.environment())
        _report_crash(server)
    if status != 0 and (differences := results / "regression.diffs").exists():
        print(differences.read_text(errors="replace")[:20_000])
    passed = len(re.findall(r"^ok \d+|\.\.\. ok\b", output, re.MULTILINE))  # PostgreSQL 16 changed the format.
    return Tally(passed, len(tests) - passed).given_status(status)


def regress(installation: Installation, arguments: Sequence[str]) -> Tally:
    return _pg_regress(installation, "regress/pg_regress", ROOT, _select(ROOT / "sql", ".sql", arguments))


def isolation(installation: Installation, arguments: Sequence[str]) -> Tally:
    inputs = ROOT / "test/isolation"
    specs = _select(inputs / "specs", ".spec", arguments)
    return _pg_regress(installation, "isolation/pg_isolation_regress", inputs, specs)


def pgtap(installation: Installation, arguments: Sequence[str]) -> Tally:
    options = [argument for argument in arguments if argument.startswith("-")]
    files = _select(ROOT / "test/pgtap", ".sql", [argument for argument in arguments if argument not in options])
    with Server(PRELOAD, installation=installation, capstan__maintenance=False) as server:
        database = server.create_database()
        with database.connect() as connection:
            connection.execute("CREATE EXTENSION pgtap")
        command: Command = ["pg_prove", "--norc", *options, *(file.relative_to(ROOT) for file in files)]
        status, output = _run_and_echo(command, database.environment())
        _report_crash(server)
    total = sum(map(int, re.findall(r"^Files=\d+, Tests=(\d+)", output, re.MULTILINE)))
    failures = [int(count) for count in re.findall(r"\(Wstat: .* Failed: (\d+)\)", output)]
    return Tally(total - sum(failures), sum(max(count, 1) for count in failures)).given_status(status)


def _with_path(argument: str) -> str:
    """Completes the bare name in test_x.py and test_x.py::test_y."""
    if not re.match(r"test_\w+\.py", argument):
        return argument
    name, separator, test = argument.partition("::")
    return f"{_find(ROOT / 'test', '.py', name)[0].relative_to(ROOT)}{separator}{test}"


def _pytest(environment: Mapping[str, str], directories: str, arguments: Sequence[str]) -> Tally:
    """Without arguments, runs all in the directories, one file at a time on each core."""
    require_packages("python3-pytest", "python3-pytest-timeout", "python3-pytest-xdist")
    report = scratch_directory("pytest", for_server=False) / "report.xml"
    command = [sys.executable, "-m", "pytest", f"--junitxml={report}", "-o", f"testpaths={directories}"]
    arguments = [_with_path(argument) for argument in arguments]
    parallel = [f"--numprocesses={min(CORES, 8)}", "--dist=loadfile"]
    status = run([*command, *(arguments or parallel)], environment)
    return read_junit(report).given_status(status)


def integration(installation: Installation, arguments: Sequence[str]) -> Tally:
    require_packages(*INTEGRATION_PACKAGES)
    for lock in ROOT.glob("examples/*/package-lock.json"):
        require_node_modules(lock.parent)
    return _pytest(installation.environment(), "test/integration test/upgrade", arguments)


def clients(installation: Installation, arguments: Sequence[str]) -> Tally:
    require_packages("pgbouncer", "git")
    return _pytest(installation.environment(), "test/clients", arguments)


def packaging(arguments: Sequence[str]) -> Tally:
    require_packages(
        "git", "ccache", "cmake", "pgxnclient", "build-essential", "debhelper", "postgresql-server-dev-all"
    )
    return _pytest(os.environ, "test/packaging", arguments)
