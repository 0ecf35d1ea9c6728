"""./dev test: runs the chosen suites on the chosen versions and adds up their results."""

import time
from collections.abc import Callable, Sequence
from functools import cache, partial

from . import cmake, dashboard, fuzz, lint, server_suites
from .installation import Installation
from .packages import require_packages
from .processes import DevError
from .tally import Tally

ONCE: dict[str, Callable[[Sequence[str]], Tally]] = {
    "lint": lint.lint,
    "unit": cmake.unit,
    "fuzz": fuzz.fuzz,
    "packaging": server_suites.packaging,
}
PER_VERSION: dict[str, Callable[[Installation, Sequence[str]], Tally]] = {
    "regress": server_suites.regress,
    "pgtap": server_suites.pgtap,
    "isolation": server_suites.isolation,
    "integration": server_suites.integration,
    "clients": server_suites.clients,
    "dashboard": dashboard.test,
}
FIRST_VERSION_ONLY = {"clients", "dashboard"}
SUITES = [*ONCE, *PER_VERSION]


@cache
def _installation(version: int, sanitize: bool) -> Installation:
    require_packages("postgresql-{pg}-pgtap", "libtap-parser-sourcehandler-pgtap-perl")
    # An installation has only the extensions that were there when it was made.
    require_packages("postgresql-{pg}-repack", "postgresql-{pg}-cron")
    # Instrumented code draws false warnings from GCC.
    return Installation.build(version, sanitize=sanitize, strict=not sanitize)


def _on_server(suite: str, version: int, sanitize: bool, arguments: Sequence[str]) -> Tally:
    installation = _installation(version, sanitize)
    tally = PER_VERSION[suite](installation, arguments)
    for report in sorted(installation.sanitizer_reports.iterdir()) if installation.sanitizer_reports else ():
        print(report.read_text(errors="replace"))
        report.unlink()
        tally += Tally(failed=1)
    return tally


def run_tests(suites: Sequence[str], versions: Sequence[int], sanitize: bool, arguments: Sequence[str]) -> int:
    steps = {suite: partial(ONCE[suite], arguments) for suite in suites if suite in ONCE}
    for version in versions:
        for suite in (suite for suite in suites if suite in PER_VERSION):
            if suite in FIRST_VERSION_ONLY and version != versions[0]:
                continue
            steps[f"{suite} on {version}"] = partial(_on_server, suite, version, sanitize, arguments)

    total = Tally()
    summary = []
    for title, step in steps.items():
        print(f"\n=== {title}")
        started = time.monotonic()
        try:
            tally = step()
        except DevError as error:
            print(error)
            tally = Tally(failed=1)
        total += tally
        outcome = f"FAILED {tally.failed} of" if tally.failed else "ok"
        summary.append(f"{title:<20}{time.monotonic() - started:5.0f} s  {outcome} {tally.passed + tally.failed}")
    print("", *summary, total, sep="\n")
    return int(total.failed > 0)
