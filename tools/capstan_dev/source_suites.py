"""The test suites that need no server. Each takes the user's arguments and returns its tally."""

from collections.abc import Sequence

from .packages import require_packages, require_postgresql, system_version
from .processes import BUILD, CORES, ROOT, DevError, output_of, run
from .tally import Tally, read_junit

CMAKE_BUILD = BUILD / "cmake"


def configure_cmake() -> None:
    require_packages("cmake", "libgtest-dev", "libgmock-dev")
    pg_config = require_postgresql(system_version())
    output_of(["cmake", "-S", ROOT, "-B", CMAKE_BUILD, f"-DPG_CONFIG={pg_config}", "-DCOPT=-Werror"])


def unit(arguments: Sequence[str]) -> Tally:
    configure_cmake()
    if run(["make", "--silent", f"--jobs={CORES}", f"--max-load={CORES + 1}", "unit_tests"], cwd=CMAKE_BUILD) != 0:
        raise DevError("the build failed")
    report = CMAKE_BUILD / "unit_tests.xml"
    report.unlink(missing_ok=True)
    status = run([CMAKE_BUILD / "unit_tests", "--gtest_brief=1", f"--gtest_output=xml:{report}", *arguments])
    return read_junit(report).given_status(status)
