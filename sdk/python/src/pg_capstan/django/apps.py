from typing import Any

from django.apps import AppConfig
from django.core import mail
from django.db.models.signals import post_migrate

from ..effects import run
from ..testing.clearing import clear
from .application import backend_aliases, get_app


def _empty_after_flush(using: str, **details: Any) -> None:
    """A TransactionTestCase ends with a flush, which knows only of Django's own tables."""
    is_flush, is_testing = "plan" not in details, hasattr(mail, "outbox")
    if is_flush and is_testing:
        for alias in backend_aliases(using)[:1]:
            database = get_app(alias).database
            before, database.redirect = database.redirect, database.ambient
            try:
                run(clear(database))
            finally:
                database.redirect = before


class CapstanConfig(AppConfig):
    name = "pg_capstan.django"
    label = "pg_capstan"

    def ready(self) -> None:
        post_migrate.connect(_empty_after_flush, sender=self)
