"""The demo and the example pgTAP suite, run as a user would run them."""

import re
import sys

from capstan_dev import ROOT
from capstan_dev.processes import output_of
from support.python_package import ON_THE_PATH


def test_the_demo_retries_recovers_and_buries_jobs_and_runs_workflows(db, conn):
    environment = db.environment() | ON_THE_PATH
    output = output_of([sys.executable, "-m", "demo", "--jobs=2000"], cwd=ROOT / "examples/demo", env=environment)
    states = conn.execute("SELECT state, count(*) FROM capstan.jobs WHERE queue = 'demo' GROUP BY state")
    assert dict(states.fetchall()) == {"done": 1999, "dead": 1}
    for line in [
        r"worker-\d was killed by SIGKILL",
        r" 1,999 done \(",
        r" [1-9]\d* +after an error",
        r" [1-9][\d,]* +after their worker was killed",
        r" 1 dead\n",
        r" 0 lost\n",
        r"result: succeeded",
    ]:
        assert re.search(line, output), output


def test_the_example_pgtap_suite_passes(db, conn):
    conn.execute("CREATE EXTENSION pgtap")
    tests = sorted((ROOT / "examples/pgtap").glob("*_test.sql"))
    assert "Result: PASS" in output_of(["pg_prove", "--norc", *tests], env=db.environment())
