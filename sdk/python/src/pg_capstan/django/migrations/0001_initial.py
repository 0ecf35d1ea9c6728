from typing import Any

from django.db import ProgrammingError, migrations

from ...errors import SetupError
from ...sql.failures import sqlstate_of
from ..application import backend_aliases

_ADVICE = """database "{NAME}" lacks pg_capstan, which only a superuser can create. Run there, as one:
    CREATE EXTENSION pg_capstan;
    SELECT capstan.grant_access('{role}', 'admin');
For tests, run those two once in a template, made by
    CREATE DATABASE capstan_template IS_TEMPLATE true;
and add to this database's settings:
    "TEST": {{"TEMPLATE": "capstan_template"}}"""


def create_extension(_apps: Any, schema_editor: Any) -> None:
    connection = schema_editor.connection
    if backend_aliases(connection.alias):
        try:
            schema_editor.execute("CREATE EXTENSION IF NOT EXISTS pg_capstan")
        except ProgrammingError as error:
            if sqlstate_of(error) != "42501":
                raise
            raise SetupError(
                _ADVICE.format(role=connection.connection.info.user, **connection.settings_dict), "42501"
            ) from None


class Migration(migrations.Migration):
    # Going back leaves the extension, and the jobs in it.
    operations = [migrations.RunPython(create_extension, migrations.RunPython.noop)]
