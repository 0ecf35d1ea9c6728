"""The manual says what the product does: its SQL runs, its links lead somewhere, its reference is current."""

import json
import re

import pytest

from capstan_dev import ROOT
from capstan_dev.api import API_JSON
from capstan_dev.generate import render_descriptions, render_headers
from capstan_dev.processes import output_of

PAGES = sorted(
    [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.md"), *ROOT.glob("examples/*/*.md")]
)


def name_of(page):
    return str(page.relative_to(ROOT))


def sql_of(page):
    """The page with all but its ```sql blocks blanked, so that psql reports the page's own line numbers."""
    lines, inside = [], False
    for line in page.read_text().splitlines():
        if line.strip().startswith("```"):
            lines.append(";" if inside else "")
            inside = line.strip() == "```sql"
        else:
            lines.append(line if inside else "")
    return "\n".join(lines)


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [page for page in PAGES if sql_of(page).strip()], ids=name_of)
def test_the_sql_on_the_page_runs_in_order_on_a_fresh_database(page, new_server):
    script = sql_of(page)
    server = new_server(shared_preload_libraries="pg_capstan")
    database = server.create_database(extension=not re.search(r"CREATE EXTENSION pg_capstan", script, re.IGNORECASE))
    psql = [server.program("psql"), "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", "--output=/dev/null", "--file=-"]
    output_of(psql, input=script, env=database.environment(), timeout=120)


def test_every_link_within_the_project_leads_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", prose_of(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{name_of(page)}: {path}#{anchor}")
    assert broken == []


def test_every_generated_file_matches_the_catalog(shared_server):
    generated = render_headers(shared_server) | render_descriptions(shared_server)
    assert [path for path, text in generated.items() if (ROOT / path).read_text() != text] == [], "run ./dev generate"
    assert {file.relative_to(ROOT) for file in ROOT.glob("src/schema/*.[ch]pp")} <= set(generated)


def test_the_reference_lists_every_sqlstate_that_the_source_raises():
    source = "".join(file.read_text() for file in ROOT.glob("src/**/*.*") if file.suffix in (".cpp", ".hpp", ".sql"))
    raised = set(re.findall(r"""["'](QC\d{3}|\d[\dA-Z]\d{3})["']""", source))
    assert "QC001" in raised
    assert raised <= {error["sqlstate"] for error in json.loads((ROOT / API_JSON).read_text())["errors"]}
