"""Reads the errors of any driver, and tells the passing ones from the permanent."""

import psycopg

from .. import errors

_CLASSES = {
    "QC001": errors.LeaseLostError,
    "QC002": errors.WorkflowCancelledError,
    "QC003": errors.KeyHeldError,
    "QC004": errors.NotFoundError,
    "QC005": errors.InUseError,
    "QC006": errors.ReplayMismatchError,
    "QC007": errors.WrongStateError,
}
_REMEDIES = {
    "3F000": "pg_capstan is not installed in this database. As a superuser, run: CREATE EXTENSION pg_capstan;",
    "42883": "If the extension is older than this package, run as a superuser: ALTER EXTENSION pg_capstan UPDATE;",
    "42501": "An administrator can run: SELECT capstan.grant_access('ROLE', 'LEVEL'); with producer, worker or admin",
}
_PASSING = ("08", "53", "40001", "40P01", "55000", "55P03", "57P01", "57P02", "57P03", "25006")
_CONFLICTS = ("08", "40001", "40P01", "57P01", "57P02", "57P03")


def _driver_error(error: BaseException) -> BaseException:
    """SQLAlchemy and Django raise errors of their own from the driver's."""
    found = cause = error
    for _ in range(3):
        if isinstance(cause, psycopg.Error) or hasattr(cause, "sqlstate"):
            found = cause
        if isinstance(cause, errors.CapstanError) or cause.__cause__ is None:
            break
        cause = cause.__cause__
    return found


def sqlstate_of(error: BaseException) -> str:
    found = _driver_error(error)
    code = getattr(found, "sqlstate", None)
    return code if isinstance(code, str) else "08006" if isinstance(found, psycopg.OperationalError) else ""


def is_passing(error: BaseException) -> bool:
    return sqlstate_of(error).startswith(_PASSING)


def is_conflict_or_outage(error: BaseException) -> bool:
    """Whether a transaction failed through no fault of the code in it."""
    return sqlstate_of(error).startswith(_CONFLICTS)


def translate(error: BaseException) -> errors.DatabaseError:
    found, code = _driver_error(error), sqlstate_of(error)
    if isinstance(found, psycopg.Error):
        message, detail, hint = found.diag.message_primary, found.diag.message_detail, found.diag.message_hint
    else:
        message, detail, hint = (getattr(found, part, None) for part in ("message", "detail", "hint"))
    if code == "42501" and "capstan.fake_now" in str(message):
        hint = "To skip time, a superuser must run: GRANT SET ON PARAMETER capstan.fake_now TO ROLE;"
    if code in _REMEDIES:
        hint = _REMEDIES[code] if code == "42883" else hint or _REMEDIES[code]
        return errors.SetupError(message or str(found), code, detail, hint)
    return _CLASSES.get(code, errors.DatabaseError)(message or str(found), code, detail, hint)
