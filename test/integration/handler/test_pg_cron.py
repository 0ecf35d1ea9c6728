"""The manual's query moves pg_cron's jobs."""

import re

import pytest

from capstan_dev import ROOT, Installation
from capstan_dev.packages import system_version
from support.handlers import SET_UP
from support.queries import column
from support.waiting import eventually

JOBS = """
CREATE EXTENSION pg_cron; CREATE EXTENSION pg_capstan;
CREATE ROLE ann LOGIN; GRANT USAGE ON SCHEMA cron TO ann; SELECT capstan.grant_access('ann', 'worker');
SELECT cron.schedule('nightly', '30 3 29 feb *', 'VACUUM');
SELECT cron.schedule('0 0 29 2 *', 'ANALYZE');
SELECT cron.schedule('boot', '@reboot', 'SELECT');
SELECT cron.schedule_in_database('elsewhere', '@yearly', 'SELECT', 'template1');
SELECT cron.alter_job(cron.schedule('off', '@daily', 'SELECT'), active => false);
SELECT cron.schedule('yearly', '@yearly', 'SELECT');
SET ROLE ann;
SELECT cron.schedule('nightly', '0 4 29 2 *', $$ SELECT note('1') $$);
RESET ROLE;
"""


def test_the_jobs_of_this_database_become_schedules(new_server):
    if Installation.current().version != system_version():
        pytest.skip("pg_cron is packaged for the distribution's PostgreSQL only")
    section = (ROOT / "docs/migrating.md").read_text().split("## From pg_cron")[1]
    query = re.search(r"```sql no-run\n(.*?)```", section, re.DOTALL)[1]
    with new_server(shared_preload_libraries="pg_cron,pg_capstan").connect() as conn:
        conn.execute(JOBS + SET_UP)
        conn.execute(query)
        assert conn.execute("SELECT schedule, cron, sql, run_as FROM capstan.schedules ORDER BY 1").fetchall() == [
            ("#2", "0 0 29 2 *", "ANALYZE", "postgres"),
            ("nightly#1", "30 3 29 feb *", "VACUUM", "postgres"),
            ("nightly#7", "0 4 29 2 *", " SELECT note('1') ", "ann"),
            ("yearly", "@yearly", "SELECT", "postgres"),
        ]
        assert column(conn, "SELECT jobname FROM cron.job WHERE active ORDER BY 1") == ["boot", "elsewhere"]
        conn.execute("SELECT capstan.schedule_trigger('nightly#7')")
        eventually(lambda: column(conn, "SELECT who FROM effect") == ["ann"], "a run as the job's owner")
