"""The CMake build, which serves the unit tests and clang-tidy."""

from collections.abc import Sequence
from functools import cache

from .build import run_make
from .packages import require_packages, require_postgresql, system_version
from .processes import BUILD, ROOT, output_of, run
from .tally import Tally, read_junit

CMAKE_BUILD = BUILD / "cmake"


@cache
def configure() -> None:
    require_packages("cmake", "libgtest-dev", "libgmock-dev")
    pg_config = require_postgresql(system_version())
    output_of(["cmake", "-S", ROOT, "-B", CMAKE_BUILD, f"-DPG_CONFIG={pg_config}", "-DCOPT=-Werror"])


def unit(arguments: Sequence[str]) -> Tally:
    configure()
    run_make(CMAKE_BUILD, ["unit_tests"])
    report = CMAKE_BUILD / "unit_tests.xml"
    report.unlink(missing_ok=True)
    status = run([CMAKE_BUILD / "unit_tests", "--gtest_brief=1", f"--gtest_output=xml:{report}", *arguments])
    return read_junit(report).given_status(status)
