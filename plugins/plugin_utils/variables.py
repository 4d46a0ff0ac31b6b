"""The variables that steer the collection. A misspelt one would turn a safeguard off, so it fails the task."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection, Iterable, Iterator
from typing import NoReturn

from ..module_utils._values.errors import TaskError
from ..module_utils._values.text import printable

APPROVED_PLAN = "steady_aws_approved_plan"
PLAN_MAX_AGE = "steady_aws_plan_max_age"
GUARD = "steady_aws_guard"
RUN_ON_CONTROLLER = "steady_aws_run_on_controller"
# These are environment variables.
OF_THE_REPORT = (
    "STEADY_AWS_REPORT",
    "STEADY_AWS_REPORT_MARKDOWN",
    "STEADY_AWS_FAIL_ON_CHANGE",
    "STEADY_AWS_FAIL_ON_UNMANAGED",
)

_OF_ANSIBLE = (APPROVED_PLAN, PLAN_MAX_AGE, GUARD, RUN_ON_CONTROLLER)
_SIMILAR = 0.85
# One slip cannot spoil both words, and this spares the comparison for nearly all names.
_MAY_BE_OURS = re.compile("steady|aws", re.IGNORECASE)


def refuse_near_misses(task_variables: Iterable[object], environment: Iterable[str]) -> None:
    """Fail if a variable is spelt nearly like one of ours, or is one of ours but set in the wrong place."""
    for name in _strangers(task_variables, _OF_ANSIBLE):
        if name.upper() in OF_THE_REPORT:
            _refuse(f"The variable {name}", f"the environment variable {name.upper()}")
        if meant := _nearest(name, _OF_ANSIBLE):
            _refuse(f"The variable {name}", meant)
    for name in _strangers(environment, OF_THE_REPORT):
        if name.lower() in _OF_ANSIBLE:
            _refuse(f"The environment variable {name}", f"the Ansible variable {name.lower()}")
        if meant := _nearest(name, OF_THE_REPORT):
            _refuse(f"The environment variable {name}", meant)


def _strangers(names: Iterable[object], ours: Collection[str]) -> Iterator[str]:
    return (name for name in map(str, names) if _MAY_BE_OURS.search(name) and name not in ours)


def _refuse(given: str, meant: str) -> NoReturn:
    raise TaskError(f"{printable(given)} has no effect. Did you mean {meant}? If not, rename it. Nothing was changed.")


def _nearest(name: str, known: Iterable[str]) -> str | None:
    """Return the known name that differs only by a few letters, or by the order of its words."""
    by_letters = {"".join(_words(one)): one for one in known}
    for letters in difflib.get_close_matches("".join(_words(name)), by_letters, n=1, cutoff=_SIMILAR):
        return by_letters[letters]
    return next((one for one in by_letters.values() if sorted(_words(one)) == sorted(_words(name))), None)


def _words(name: str) -> list[str]:
    return re.findall("[a-z0-9]+", name.lower())
