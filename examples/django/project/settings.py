"""For trying the example on your own machine. The PG* variables name the database."""

import os
import secrets

SECRET_KEY = secrets.token_hex()
ALLOWED_HOSTS = ["localhost", "127.0.0.1"]
ROOT_URLCONF = "project.urls"
INSTALLED_APPS = ["pg_capstan.django", "importer"]
MIDDLEWARE = ["django.middleware.csrf.CsrfViewMiddleware"]
TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}]

DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": os.environ.get("PGDATABASE", "contacts"),
        "TEST": {"TEMPLATE": "capstan_template"},
    }
}
TASKS = {"default": {"BACKEND": "pg_capstan.django.CapstanBackend", "OPTIONS": {"max_attempts": 5}}}
