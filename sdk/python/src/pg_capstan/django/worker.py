"""What a worker process loads, child processes too."""

import os

import django
from django.apps import apps
from django.db import connections
from django.tasks import task_backends
from django.utils.module_loading import autodiscover_modules

from ..app import Capstan
from .application import get_app

BACKEND_VARIABLE = "PG_CAPSTAN_BACKEND"


def load(alias: str) -> Capstan:
    app = get_app(alias)
    task_backends[alias]  # Making the backend tells the application of its queues.
    autodiscover_modules("tasks")
    return app


def app() -> Capstan:
    if not apps.ready:
        django.setup()
    loaded = load(os.environ.get(BACKEND_VARIABLE, "default"))
    connections.close_all()  # This thread needs none.
    return loaded
