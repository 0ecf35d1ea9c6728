"""Renders docs/reference.md, and the table in docs/access.md, from the catalog."""

import re
import textwrap
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from .api import Api, Function
from .processes import ROOT
from .server import Connection

REFERENCE = Path("docs/reference.md")
ACCESS = Path("docs/access.md")

INTRODUCTION = """\
<!-- Written by ./dev generate. To change a description, edit its COMMENT in src/. -->

# Reference

Everything is in the schema `capstan`. An argument shown with `=` is optional; pass it by name, as in `priority => 5`.
Passing NULL for it is the same as leaving it out, except where it selects what to act on: `= all` marks most of those.
There NULL raises 22004.
"Level" is the lowest [access level](access.md) that may use the object; `reader` stands for `viewer` or `producer`.
The tables, and the schema `capstan_private`, are private and may change in any release.
"""

# A function goes in the first section whose pattern matches its name.
SECTIONS = {
    "Queue functions": "queue_|sweep_",
    "Worker functions": "worker_",
    "Workflow functions": "workflow_",
    "App and version functions": "app_",
    "Schedule functions": "schedule_|cron_",
    "Monitoring, access and clock functions": "",
}

WHO_SETS = {
    "user": "Anyone",
    "superuser": "A superuser, or a role with `GRANT SET`",
    "sighup": "The configuration file",
    "postmaster": "The configuration file, with a restart",
}

SETTINGS = """
SELECT name, CASE setting WHEN boot_val THEN current_setting(name) ELSE boot_val END, context,
       concat_ws(' ', short_desc, extra_desc)
FROM pg_settings WHERE name LIKE 'capstan.%' ORDER BY name COLLATE "C" """


def _table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [heading, ["---"] * len(heading), *rows]
    return "\n".join(
        "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in row) + " |" for row in lines
    )


def _index(names: Iterable[str]) -> str:
    return ", ".join(f"[`{name}`](#{name})" for name in names)


def _signature(function: Function, views: Collection[str]) -> str:
    result = function.result
    # A view's row type is named, since the view is described below. Other row types are spelled out.
    if result.columns and result.type not in views:
        columns = ", ".join(f"{column.name} {column.type}" for column in result.columns)
        returns = f"{'TABLE' if result.is_set else 'ROW'}({columns})"
    else:
        returns = f"SETOF {result.type}" if result.is_set else result.type
    outputs = [column.name for column in result.columns] if function.is_procedure else []
    inputs = (
        f"{'INOUT ' if it.name in outputs else ''}{it.name} {it.type}{f' = {it.default}' if it.default else ''}"
        for it in function.arguments
    )
    call = f"{function.name}({', '.join(inputs)})"
    lines = [f"CALL {call}"] if function.is_procedure else [call, f"  RETURNS {returns}"]
    unbreakable = (re.sub("(?<!,) ", "\0", line) for line in lines)  # Lines break only between parameters.
    wrapped = (textwrap.fill(line, 100, subsequent_indent="    ", break_on_hyphens=False) for line in unbreakable)
    return "```text\n" + "\n".join(wrapped).replace("\0", " ") + "\n```"


def _section_of(function: str) -> str:
    return next(title for title, pattern in SECTIONS.items() if re.match(pattern, function))


def _entry(name: str, level: str, comment: str) -> Iterator[str]:
    yield f"### {name}"
    yield textwrap.fill(f"{comment} Level: {level}.", 120, break_on_hyphens=False, break_long_words=False)


def _blocks(api: Api, connection: Connection) -> Iterator[str]:
    yield INTRODUCTION.strip()
    titles = (*SECTIONS, "Views", "Settings", "Errors")
    yield "\n".join(f"- [{title}](#{title.lower().replace(',', '').replace(' ', '-')})" for title in titles)

    views = [view.name for view in api.views]
    for title in SECTIONS:
        functions = [function for function in api.functions if _section_of(function.name) == title]
        yield from (f"## {title}", _index(function.name for function in functions))
        for function in functions:
            yield from _entry(function.name, function.level, function.description)
            yield _signature(function, views)

    yield from ("## Views", _index(views))
    for view in api.views:
        yield from _entry(view.name, view.level, view.description)
        columns = [(f"`{it.name}`", f"`{it.type}`", it.description or "") for it in view.columns]
        yield _table(("Column", "Type", "Meaning"), columns)

    connection.execute("LOAD 'pg_capstan'")
    yield "## Settings"
    yield "These belong to the server. A queue's settings are the arguments of [`queue_configure`](#queue_configure)."
    settings = [
        (f"`{name}`", default or "Empty", WHO_SETS[context], text)
        for name, default, context, text in connection.execute(SETTINGS)
    ]
    yield _table(("Setting", "Default", "Who sets it", "Meaning"), settings)

    yield from ("## Errors", "A call that raises an error changes nothing.")
    yield _table(("SQLSTATE", "Meaning"), [(f"`{error.sqlstate}`", error.description) for error in api.errors])


def render_reference(api: Api, connection: Connection) -> str:
    return "\n\n".join(_blocks(api, connection)) + "\n"


def render_access(api: Api) -> str:
    """The page as it is, with its table of levels written anew."""
    objects = [(it.level, _section_of(it.name), it.name) for it in api.functions]
    objects += [(view.level, "Views", view.name) for view in api.views]
    rows = []
    for level in ("any", "reader", *api.levels):
        holders = ", ".join(holder for holder, parts in api.levels.items() if level in parts)
        for section in (*SECTIONS, "Views"):
            if names := [f"`{name}`" for *group, name in objects if group == [level, section]]:
                rows.append((holders, ", ".join(names)))
    table = _table(("Levels", "Functions and views"), rows)
    return re.sub(r"\| Levels \| Functions and views \|\n(\|.*\n)+", table + "\n", (ROOT / ACCESS).read_text())
