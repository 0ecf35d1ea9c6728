from django.db import models


class Import(models.Model):
    finished_at = models.DateTimeField(null=True)

    @property
    def batch(self) -> str:
        return f"import-{self.pk}"


class Contact(models.Model):
    email = models.TextField(unique=True)
    name = models.TextField()
