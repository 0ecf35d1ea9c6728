"""The backend for django.tasks. test_python_libraries.py runs this inside the example project."""

from datetime import timedelta

from django.db import transaction
from django.tasks import TaskResultStatus, signals, task
from django.tasks.exceptions import TaskResultDoesNotExist
from django.test import TestCase, TransactionTestCase
from django.utils import timezone
from importer.models import Contact

import pg_capstan
from pg_capstan.django import atomic, defaults, get_app, using
from pg_capstan.django.testing import Harness

ran = []


@task
def note(text, *, times=1):
    ran.append(text * times)


@task(takes_context=True)
@defaults(max_attempts=2)
def flaky(context, failures):
    if context.attempt <= failures:
        raise ValueError(f"failure {context.attempt}")
    return {"errors": len(context.task_result.errors)}


@task
async def count():
    return await Contact.objects.acount()


@task
@defaults(timeout=0.05, max_attempts=1)
def slow():
    pg_capstan.current_job().sleep(3600)


@get_app().workflow
def sign_up(ctx, email: str) -> int:
    ctx.sleep(timedelta(days=30))
    return ctx.transaction("save", lambda _: Contact.objects.create(email=email).pk, begin=atomic)


class BackendTest(TestCase):
    def setUp(self):
        ran.clear()
        self.capstan = self.enterContext(Harness())

    def test_an_enqueue_joins_the_atomic_block(self):
        with self.assertRaises(KeyError), transaction.atomic():
            note.enqueue("rolled back")
            raise KeyError
        note.enqueue("kept", times=2)
        self.assertEqual(self.capstan.enqueued(note), [{"args": ["kept"], "kwargs": {"times": 2}}])

    def test_priorities_and_deferral(self):
        note.using(run_after=timezone.now() + timedelta(days=1), priority=100).enqueue("later")
        low = note.enqueue("low")
        note.using(priority=10).enqueue("high")
        self.capstan.run_until_idle()
        self.assertEqual(ran, ["high", "low"])
        low.refresh()
        self.assertEqual((low.return_value, low.attempts, low.errors), (None, 1, []))
        self.capstan.advance(timedelta(days=2))
        self.assertEqual(ran[2:], ["later"])

    def test_retries_results_errors_and_signals(self):
        heard = []

        def listen(task_result, **_):
            heard.append(task_result.status)

        for signal in (signals.task_enqueued, signals.task_started, signals.task_finished):
            signal.connect(listen)
        for failures, status in ((1, TaskResultStatus.SUCCESSFUL), (2, TaskResultStatus.FAILED)):
            heard.clear()
            id = flaky.enqueue(failures).id
            with self.assertLogs("pg_capstan"):
                self.capstan.run_until_idle(skip_time=True)
            result = flaky.get_result(id)
            self.assertEqual(heard, ["READY", "RUNNING", "RUNNING", status])
            self.assertEqual((result.status, result.attempts, result.args), (status, 2, [failures]))
            self.assertEqual([error.exception_class for error in result.errors], [ValueError] * failures)
            self.assertIn("ValueError: failure 1", result.errors[0].traceback)
            self.assertTrue(result.enqueued_at <= result.started_at <= result.last_attempted_at <= result.finished_at)
            if failures == 1:
                self.assertEqual(result.return_value, {"errors": 1})

    def test_a_timeout_is_an_error(self):
        result = slow.enqueue()
        with self.assertLogs("pg_capstan"):
            self.capstan.run_until_idle()
        result.refresh()
        self.assertEqual([error.exception_class for error in result.errors], [TimeoutError])

    def test_an_unknown_id(self):
        for id in ("123456", "not a number", "9" * 30, str(get_app().enqueue("os.system").id)):
            with self.assertRaises(TaskResultDoesNotExist):
                note.get_result(id)

    def test_options_for_a_block(self):
        with using(dedup_key="key", on_conflict="keep"):
            self.assertEqual(note.enqueue("a").id, note.enqueue("b").id)

    async def test_aenqueue_is_in_the_tests_transaction_too(self):
        result = await count.aenqueue()
        self.assertEqual((await count.aget_result(result.id)).status, TaskResultStatus.READY)

    def test_workflows_and_async_tasks_use_the_orm(self):
        handle = sign_up.start("ann@example.com")
        self.capstan.run_until_idle(skip_time=True)
        self.assertEqual(handle.result(), Contact.objects.get().pk)
        result = count.enqueue()
        self.capstan.run_until_idle()
        self.assertEqual(count.get_result(result.id).return_value, 1)


class NothingLeaks:
    def test_first(self):
        self.assertEqual(get_app().call("view jobs") + get_app().call("view workflows"), [])
        note.enqueue("left behind")
        sign_up.start("bob@example.com")

    test_second = test_first


class NothingLeaksFromATestCase(NothingLeaks, TestCase):
    pass


class NothingLeaksFromATransactionTestCase(NothingLeaks, TransactionTestCase):
    pass
