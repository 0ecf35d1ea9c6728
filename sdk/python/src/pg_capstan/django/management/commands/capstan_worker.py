import argparse
import os
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from ....cli import add_worker_options, run_worker
from ....errors import CapstanError
from ...worker import BACKEND_VARIABLE


class Command(BaseCommand):
    help = "Runs tasks and workflows until SIGTERM."

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--backend", default="default", help="a key of TASKS (default: default)")
        add_worker_options(parser)

    def handle(self, *_args: Any, **options: Any) -> None:
        os.environ[BACKEND_VARIABLE] = options["backend"]
        try:
            run_worker("pg_capstan.django.worker:app", argparse.Namespace(**options))
        except CapstanError as error:
            raise CommandError(error) from None
