"""The approved plan, as one playbook run has it.

The run's first task reads the file, and files it in the run's directory. So all its tasks see the same plan.
"""

from __future__ import annotations

import base64
import hashlib
import json
import os
import tempfile
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ..module_utils._values.errors import TaskError
from . import run_memory
from .variables import APPROVED_PLAN, PLAN_MAX_AGE

if TYPE_CHECKING:
    from ..module_utils._approval.record import Record

_DAY = 24 * 3600
_DEFAULT_MAX_AGE = 7 * _DAY
_PREFIX = "approved-"
_AS_TEXT = "steady-aws-plan:"
_ABOUT = "about"
_FILED = "plan"


class FiledPlan:
    """A plan whose records have been filed in a directory."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        about = json.loads((directory / _ABOUT).read_text())
        self.id: str = about["id"]
        # In seconds, when the run first read it. A plan that was good then does not expire halfway.
        self._age: float | None = about["age"]
        self._accounts: list[str] = about["accounts"]
        self.path = directory / _FILED

    def require_younger_than(self, max_age: object, path: str) -> None:
        """Fail if the plan has expired. `max_age` is the user's value, or None."""
        text = str(_DEFAULT_MAX_AGE if max_age is None else max_age).strip()
        if not (text.isascii() and text.isdigit()):
            raise TaskError(f"{PLAN_MAX_AGE} must be a whole number of seconds. Nothing was changed.")
        if self._age is not None and self._age > int(text):
            raise TaskError(
                f"{APPROVED_PLAN}: {_for_messages(path)} has expired: it is {_duration(self._age)} old, and "
                f"{PLAN_MAX_AGE} allows {_duration(int(text))}. Review the run again. Nothing was changed."
            )

    def left_undone(self) -> list[Record]:
        """Return the records whose writes AWS did not hold when the run last looked."""
        from ..module_utils._approval.plan import ApprovedPlan, open_index
        from ..module_utils._approval.progress import Progress

        log = open_index(self.path)
        by_account = (Progress(run_memory.JOURNAL, self.id, ApprovedPlan(log, account)) for account in self._accounts)
        return [record for progress in by_account for record in progress.left_undone()]


def as_text(plan_json: str) -> str:
    """Return a plan as one word, which can travel as a variable. It holds nothing that Jinja2 would act on."""
    return _AS_TEXT + base64.urlsafe_b64encode(zlib.compress(plan_json.encode())).decode()


def path_of(value: str) -> str:
    """Return the path of the plan that the variable names. One that it holds as text is saved first."""
    if not value.startswith(_AS_TEXT):
        return os.path.expanduser(value)
    path = run_memory.DIRECTORY / f"plan-{hashlib.sha256(value.encode()).hexdigest()[:16]}.json"
    if not path.exists():
        try:
            content = zlib.decompress(base64.urlsafe_b64decode(value.removeprefix(_AS_TEXT)))
        except (ValueError, zlib.error):
            raise TaskError(
                f"{APPROVED_PLAN} holds a plan that is damaged or cut short. Nothing was changed."
            ) from None
        run_memory.make_directory()
        # Another host's task may be doing the same.
        draft = path.with_suffix(f".{os.getpid()}")
        draft.write_bytes(content)
        draft.replace(path)
    return str(path)


def load(path: str) -> FiledPlan:
    """Return the plan at this path, after reading and filing it if no task has yet."""
    directory = _directory_of(path)
    if not directory.exists():
        _file(path, directory)
    return FiledPlan(directory)


def is_in_use(path: str) -> bool:
    """Tell whether the run has loaded this file as its approved plan."""
    return _directory_of(path).exists()


def in_use() -> list[FiledPlan]:
    """Return all the plans that the run has loaded."""
    return [FiledPlan(directory) for directory in sorted(run_memory.DIRECTORY.glob(f"{_PREFIX}*"))]


def _for_messages(path: str) -> str:
    """Return what to call a plan. One that came as text has a path that the user has never seen."""
    return "the plan" if Path(path).parent == run_memory.DIRECTORY else path


def _directory_of(path: str) -> Path:
    return run_memory.DIRECTORY / f"{_PREFIX}{hashlib.sha256(os.fsencode(os.path.realpath(path))).hexdigest()}"


def _file(path: str, directory: Path) -> None:
    # Imported late, so that a run without a plan does not load it.
    from ..module_utils._approval.plan import write_index
    from ..module_utils._approval.plan_file import PlanError, read_plan

    try:
        plan = read_plan(Path(path))
    except PlanError as error:
        raise TaskError(f"{APPROVED_PLAN}: {_for_messages(path)} {error}. Nothing was changed.") from None
    run_memory.make_directory()
    draft = Path(tempfile.mkdtemp(dir=directory.parent))
    write_index(plan.records, draft / _FILED)
    about = {
        "id": plan.id,
        "age": plan.created and time.time() - plan.created.timestamp(),
        "accounts": sorted({record.address.account for record in plan.records}),
    }
    (draft / _ABOUT).write_text(json.dumps(about))
    # Another host's task may have been first.
    with suppress(OSError):
        draft.rename(directory)


def _duration(seconds: float) -> str:
    return f"{seconds / _DAY:.3g} days" if seconds >= 2 * _DAY else f"{seconds:,.0f} s"
