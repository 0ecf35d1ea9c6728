from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import TestCase
from pg_capstan.django.testing import Harness

from .models import Contact


class ImportTest(TestCase):
    def setUp(self) -> None:
        self.capstan = self.enterContext(Harness())

    def test_an_import_finishes_though_a_chunk_fails(self) -> None:
        lines = ["email,name", *(f"user{n}@example.com,User {n}" for n in range(200)), "nobody,Nobody"]
        page = self.client.post("/", {"file": SimpleUploadedFile("contacts.csv", "\r\n".join(lines).encode())}).url
        self.assertContains(self.client.get(page), "0 of 3 chunks imported")

        with self.assertLogs(level="ERROR"):
            self.capstan.run_until_idle()

        self.assertContains(self.client.get(page), "is finished")
        self.assertContains(self.client.get(page), "2 of 3 chunks imported, 1 failed")
        self.assertEqual(Contact.objects.count(), 200)
