"""A CSV import: a batch with one job for each chunk of rows, and a last job once they have all ended."""

import csv
import io

from django.db import transaction
from django.tasks import task
from django.utils import timezone
from pg_capstan import PermanentError
from pg_capstan.django import get_app, using

from .models import Contact, Import

CHUNK = 100


@task
def import_rows(rows: list[list[str]]) -> int:
    if bad := [email for email, _ in rows if "@" not in email]:
        raise PermanentError(f"not an address: {bad[0]!r}")
    # A job may run twice, and then adds nobody twice.
    Contact.objects.bulk_create([Contact(email=email, name=name) for email, name in rows], ignore_conflicts=True)
    return len(rows)


@task
def finish_import(id: int) -> None:
    Import.objects.filter(pk=id).update(finished_at=timezone.now())


def start_import(text: str) -> Import:
    reader = csv.DictReader(io.StringIO(text, newline=""), restval="")
    if not {"email", "name"} <= set(reader.fieldnames or ()) or "\0" in text:
        raise ValueError("the file must be text, with the columns email and name")
    rows = [[row["email"], row["name"]] for row in reader]
    # The import's row, its batch and its jobs commit together.
    with transaction.atomic():
        record: Import = Import.objects.create()
        batch = get_app().create_batch(record.batch, then=finish_import.module_path, arguments={"args": [record.pk]})
        with using(batch=batch.name):
            for first in range(0, len(rows), CHUNK):
                import_rows.enqueue(rows[first : first + CHUNK])
        batch.seal()
    return record
