"""The extension's objects, as the system catalogs list them."""

import re
from dataclasses import dataclass

from capstan_dev import ROOT

MEMBER = """EXISTS (
    SELECT FROM pg_depend d JOIN pg_extension e ON e.oid = d.refobjid
    WHERE d.classid = o.tableoid AND d.objid = o.oid
      AND d.deptype = 'e' AND e.extname = 'pg_capstan')"""


@dataclass(frozen=True)
class Function:
    oid: int
    schema: str
    name: str
    is_procedure: bool
    # Input arguments in order: name to type.
    arguments: dict
    required: list

    def call(self, arguments):
        """The statement that calls it with these named SQL expressions."""
        listed = ", ".join(
            f'"{name}" => ({expression})::{self.arguments[name]}' for name, expression in arguments.items()
        )
        verb = "CALL" if self.is_procedure else "SELECT * FROM"
        return f"{verb} {self.schema}.{self.name}({listed})"


def functions(conn):
    """Every function and procedure that a statement can call."""
    rows = conn.execute(
        f"""SELECT oid, pronamespace::regnamespace::text, proname, prokind = 'p', pronargs - pronargdefaults,
                   proargtypes::regtype[]::text[], proargnames, proargmodes::text[]
            FROM pg_proc o
            WHERE {MEMBER} AND prorettype::regtype::text !~ 'trigger$|^internal$'
            ORDER BY proname"""
    )
    found = []
    for oid, schema, name, is_procedure, required, types, names, modes in rows:
        modes = modes or ["i"] * len(types)
        inputs = [each for each, mode in zip(names or [], modes) if mode in "ibv"]
        arguments = dict(zip(inputs, types, strict=True))
        found.append(Function(oid, schema, name, is_procedure, arguments, inputs[:required]))
    assert found
    return found


def relations(conn, kinds):
    """Names of the relations of these kinds: r for tables, v views, S sequences."""
    rows = conn.execute(
        f"""SELECT relname FROM pg_class o
            WHERE {MEMBER} AND relnamespace = 'capstan'::regnamespace AND relkind::text = ANY (%s) ORDER BY relname""",
        [list(kinds)],
    )
    names = [name for name, in rows]
    assert names
    return names


def public_functions(conn):
    """The functions of the API, without those that only serve the extension's own views."""
    documented = documented_levels()
    return [function for function in functions(conn) if function.name in documented]


def documented_levels():
    """The levels that may use each function and view, according to the manual."""
    section = (ROOT / "docs/access.md").read_text().split("What each level can use")[1].split("#")[0]
    rows = re.findall(r"^\| ([a-z, ]+) \| (`.*`) \|$", section, re.M)
    return {name: set(levels.split(", ")) for levels, names in rows for name in re.findall(r"`(\w+)`", names)}
