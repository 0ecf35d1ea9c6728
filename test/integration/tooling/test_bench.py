"""The benchmarks keep running, and report what they measured."""

import json
import subprocess
import sys
import time

import pytest

from bench.report import PAGE, PUBLISHED, with_tables
from bench.results import Ledger, Result, at_least, at_most
from bench.rows import ROWS
from bench.turns import Turns
from capstan_dev import ROOT

NEED_PEERS = {"celery", "pgq", "wal", "worker", "wake-up", "runner", "bullmq", "drain", "worker-memory", "screens"}


def bench(*arguments):
    return subprocess.run([sys.executable, "-m", "bench", *arguments], cwd=ROOT, capture_output=True, text=True)


def claims(capstan, commit="off"):
    samples = {"capstan": capstan, "baseline": [90, 100, 500]}
    return Result("Claims", "jobs/s", samples, [at_least(1.1, "baseline")], [at_most(100)], row="claim", commit=commit)


@pytest.mark.timeout(1200)  # It may have to compile the last release.
def test_every_row_without_a_peer_runs_and_finds_its_job_counts_right(tmp_path):
    names = [row.name for row in ROWS if row.by_default and row.name not in NEED_PEERS]
    done = bench("--smoke", "--commit=off", f"--results={tmp_path / 'results.json'}", *names)
    assert done.returncode == 0, done.stdout + done.stderr
    assert {result["row"] for result in json.loads((tmp_path / "results.json").read_text())["results"]} == set(names)


def test_trials_take_turns_and_are_timed_only_while_they_run():
    turns = Turns()
    spin = [sys.executable, "-c", "import time\nwhile time.process_time() < 0.3: pass"]

    def trial():
        with subprocess.Popen(spin) as process:
            return turns.run_process(process, first_turn=0.01)

    start = time.perf_counter()
    ran = turns.share({"one": trial, "other": trial})
    assert min(ran.values()) >= 0.25
    assert sum(ran.values()) <= time.perf_counter() - start


def test_an_unknown_row_is_refused_by_name():
    done = bench("claim", "clam")
    assert done.returncode == 2
    assert "no row or table clam" in done.stderr


@pytest.mark.parametrize("capstan, verdict", [([1, 120, 540], "MISSED"), ([100, 1, 560], "met")])
def test_targets_judge_the_median_of_the_rounds_ratios(capstan, verdict):
    assert f"must ≥ 1.1 × baseline: {verdict}" in str(claims(capstan))


def test_a_new_result_replaces_only_that_of_the_same_workload_and_commit_mode(tmp_path):
    Ledger(results=[claims([1], "on"), claims([2], "off")]).save(tmp_path / "results.json")
    ledger = Ledger.load(tmp_path / "results.json")
    ledger.add(claims([3], "off"))
    assert ledger.results == [claims([1], "on"), claims([3], "off")]


def test_a_report_puts_each_result_in_its_table():
    page = with_tables(PAGE.read_text(), Ledger(results=[claims([135, 150, 750])]))
    table = page.split("<!-- bench: throughput -->")[1].split("<!-- end -->")[0]
    assert "| 150 jobs/s | **1.50 ×** baseline (100) |\n" in table


def test_the_performance_page_shows_the_published_figures():
    assert with_tables(PAGE.read_text(), Ledger.load(PUBLISHED)) == PAGE.read_text()
