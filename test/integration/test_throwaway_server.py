"""The promises that ./dev makes about its servers."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from capstan_dev import ROOT, Installation


def test_the_extension_is_loaded_from_a_private_installation(conn):
    (libraries,) = conn.execute("SELECT setting FROM pg_config WHERE name = 'PKGLIBDIR'").fetchone()
    assert Path(libraries) == Installation.current().path("pkglibdir")
    assert "/capstan-postgresql-" in libraries
    conn.execute("LOAD 'pg_capstan'")


def test_a_killed_server_recovers_and_its_standby_can_take_over(new_server):
    primary = new_server(synchronous_standby_names="standby")
    standby = primary.standby()
    with primary.connect() as connection:
        connection.execute("CREATE TABLE kept AS SELECT 1 AS one")
    primary.kill()
    standby.promote()
    primary.start()
    assert "automatic recovery in progress" in primary.log()
    for server in (primary, standby):
        with server.connect() as connection:
            assert connection.execute("SELECT one, pg_is_in_recovery() FROM kept").fetchone() == (1, False)


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_command_leaves_no_server_behind(interruption):
    script = "psql -XAtc 'SHOW data_directory'; exec sleep 600"
    current = Installation.current()
    same_build = ["--pg", str(current.version)] + ["--sanitize"] * bool(current.sanitizer_reports)
    command = [ROOT / "dev", "exec", *same_build, "sh", "-c", script]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as dev:
        data = Path(dev.stdout.readline().strip())
        postmaster = int((data / "postmaster.pid").read_text().split()[0])
        assert data.stat().st_uid != 0
        dev.send_signal(interruption)
    assert dev.returncode == 130
    assert not data.exists()
    with pytest.raises(ProcessLookupError):
        os.kill(postmaster, 0)
