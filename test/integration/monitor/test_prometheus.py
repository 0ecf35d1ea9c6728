"""metrics() and examples/prometheus, judged by Prometheus itself."""

import re
import subprocess

import pytest

from capstan_dev import ROOT
from support.queries import value
from support.scene import Scene

EXAMPLE = ROOT / "examples/prometheus"
AWKWARD = ['say "hi"', "back\\slash\\", "two\nlines", "\\n", '"} 1\ncapstan_forged 1', "\t\r #{},=", "队列🙂", "x" * 255]


def promtool(*arguments, **options):
    done = subprocess.run(["promtool", *arguments], capture_output=True, text=True, cwd=EXAMPLE, **options)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def busy(conn):
    Scene(conn)
    for name in AWKWARD:
        conn.execute("SELECT capstan.queue_subscribe(%s, %s)", [name, name])
        conn.execute("SELECT capstan.queue_enqueue_batch(%s, '{1,2,3}')", [name])
        conn.execute("SELECT capstan.queue_claim(%s, 'w', consumer_group => %s)", [name, name])
    conn.execute("SELECT capstan.refresh_queue_stats()")
    return conn


def test_promtool_accepts_the_metrics_of_an_empty_database(conn):
    promtool("check", "metrics", input=value(conn, "SELECT capstan.metrics()"))


def test_promtool_accepts_the_metrics_of_awkward_names(busy):
    promtool("check", "metrics", input=value(busy, "SELECT capstan.metrics()"))


def test_the_alert_rules_are_valid_and_fire_when_they_should():
    promtool("check", "config", "prometheus.yml")
    promtool("test", "rules", "alerts_test.yml")


def test_the_alert_rules_and_the_manual_name_the_metrics_that_exist(busy):
    families = set(re.findall(r"^# TYPE (\w+)", value(busy, "SELECT capstan.metrics()"), re.M))
    assert set(re.findall(r"\bcapstan_\w+", (EXAMPLE / "alerts.yml").read_text())) <= families
    assert families <= set(re.findall(r"\bcapstan_\w+", (ROOT / "docs/monitoring.md").read_text()))
