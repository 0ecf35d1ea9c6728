from contextlib import contextmanager

import pytest


class Roles:
    """Makes roles that are this test's alone, and acts as them."""

    def __init__(self, db, conn):
        self.prefix, self.conn = db.name, conn

    def make(self, name, **levels):
        """Each keyword is a level, with its queues as an array literal, or None for all."""
        role = f"{self.prefix}_{name}"
        self.conn.execute(f"CREATE ROLE {role} LOGIN")
        for level, queues in levels.items():
            self.conn.execute("SELECT capstan.grant_access(%s, %s, %s)", [role, level, queues or "{*}"])
        return role

    @contextmanager
    def acting_as(self, role):
        self.conn.execute(f"SET ROLE {role}")
        try:
            yield
        finally:
            self.conn.execute("RESET ROLE")


@pytest.fixture
def team(db, conn):
    return Roles(db, conn)
