"""The approved plan, as one playbook run has it.

The run's first task reads the file, and files its records by name in the run's directory. Each later task then reads
only its own, and all see the same plan.
"""

from __future__ import annotations

import hashlib
import json
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..module_utils._engine.model.approved import filing_name
from ..module_utils._engine.model.record import PlanRecord
from ..module_utils._values import json_lines
from ..module_utils._values.errors import TaskError
from ..module_utils._values.unknown import UNKNOWN
from . import run_memory
from .variables import APPROVED_PLAN, PLAN_MAX_AGE

_DAY = 24 * 3600
_DEFAULT_MAX_AGE = 7 * _DAY
_PREFIX = "approved-"
_ABOUT = "about"
_ALL = "all"


class FiledPlan:
    """A plan whose records have been filed in a directory."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        about = json.loads((directory / _ABOUT).read_text())
        self.id: str = about["id"]
        # In seconds, when the run first read it. A plan that was good then does not expire halfway.
        self._age: float | None = about["age"]
        self._accounts_to_check: list[str] = about["accounts"]
        self.all_records = directory / _ALL

    def require_younger_than(self, max_age: object, path: str) -> None:
        """Fail if the plan has expired. `max_age` is the user's value, or None."""
        text = str(_DEFAULT_MAX_AGE if max_age is None else max_age).strip()
        if not (text.isascii() and text.isdigit()):
            raise TaskError(f"{PLAN_MAX_AGE} must be a whole number of seconds. Nothing was changed.")
        if self._age is not None and self._age > int(text):
            raise TaskError(
                f"{APPROVED_PLAN}: {path} has expired: it is {_duration(self._age)} old, and {PLAN_MAX_AGE} allows "
                f"{_duration(int(text))}. Review the run again. Nothing was changed."
            )

    def records_for(self, arguments: object) -> list[Any]:
        """Return the records of all resources that these arguments could name."""
        files = (self._directory / name for name in {_file_name(UNKNOWN), *map(_file_name, _names_in(arguments))})
        return [record for file in files for record in json_lines.read(file)]

    def has_unchecked_accounts(self) -> bool:
        """Tell whether the run has yet to look for drift in an account that the plan writes to."""
        # Imported late, as is all that only an approved plan needs.
        from ..module_utils._engine.review.progress import checked_accounts

        return not set(self._accounts_to_check) <= set(checked_accounts(run_memory.JOURNAL, self.id))

    def left_undone(self) -> list[PlanRecord]:
        """Return the records whose writes the run has neither made nor found made."""
        from ..module_utils._engine.review.progress import left_undone

        return left_undone(run_memory.JOURNAL, list(map(PlanRecord.from_json, json_lines.read(self.all_records))))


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


def _directory_of(path: str) -> Path:
    return run_memory.DIRECTORY / f"{_PREFIX}{hashlib.sha256(os.fsencode(os.path.realpath(path))).hexdigest()}"


def _file(path: str, directory: Path) -> None:
    from .plan_file import PlanError, read_plan

    try:
        plan = read_plan(Path(path))
    except PlanError as error:
        raise TaskError(f"{APPROVED_PLAN}: {path} {error}. Nothing was changed.") from None
    run_memory.make_directory()
    draft = Path(tempfile.mkdtemp(dir=directory.parent))
    for record in plan.records:
        for name in (_ALL, _file_name(filing_name(record.address.name))):
            json_lines.append(draft / name, [record.to_json()])
    about = {
        "id": plan.id,
        "age": plan.created and time.time() - plan.created.timestamp(),
        "accounts": sorted({record.address.account for record in plan.records if record.calls and record.id}),
    }
    (draft / _ABOUT).write_text(json.dumps(about))
    # Another host's task may have been first.
    with suppress(OSError):
        draft.rename(directory)


def _duration(seconds: float) -> str:
    return f"{seconds / _DAY:.3g} days" if seconds >= 2 * _DAY else f"{seconds:,.0f} s"


def _file_name(name: str) -> str:
    return hashlib.sha256(name.lower().removeprefix("https://").encode(errors="replace")).hexdigest()


def _names_in(value: object, depth: int = 3) -> Iterator[str]:
    """A resource's name is an option of the task, or of an entry in one of its lists."""
    if isinstance(value, (dict, list)):
        for item in (value.values() if isinstance(value, dict) else value) if depth else ():
            yield from _names_in(item, depth - 1)
    else:
        yield str(value)
