"""Counts of passed and failed tests, read from each runner's own report."""

from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree


@dataclass(frozen=True)
class Tally:
    passed: int = 0
    failed: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.passed + other.passed, self.failed + other.failed)

    def __str__(self) -> str:
        return f"{self.passed} passed, {self.failed} failed"

    def given_status(self, status: int) -> "Tally":
        """A runner that failed, or that ran nothing, counts as a failure even if no test of it did."""
        return Tally(self.passed, self.failed or int(status != 0 or self.passed == 0))


def read_junit(report: Path) -> Tally:
    if not report.exists():
        return Tally()
    cases = [{child.tag for child in case} for case in ElementTree.parse(report).iter("testcase")]
    failed = sum(bool(tags & {"failure", "error"}) for tags in cases)
    return Tally(sum(not tags & {"failure", "error", "skipped"} for tags in cases), failed)
