"""The variables that steer the collection. A misspelt one would turn a safeguard off, so it fails the task."""

from __future__ import annotations

import configparser
import difflib
import functools
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NoReturn

from ansible import constants
from ansible.module_utils.parsing.convert_bool import boolean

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
REQUIRE_PLAN = "STEADY_AWS_REQUIRE_PLAN"

_OF_THE_ENVIRONMENT = (*OF_THE_REPORT, REQUIRE_PLAN)
# In ansible.cfg, each of those is a key of this section.
_SECTION = "steady_aws"
_KEYS = {name.lower().removeprefix(f"{_SECTION}_"): name for name in _OF_THE_ENVIRONMENT}
_OF_ANSIBLE = (APPROVED_PLAN, PLAN_MAX_AGE, GUARD, RUN_ON_CONTROLLER)
_SIMILAR = 0.85
# One slip cannot spoil both words, and this spares the comparison for nearly all names.
_MAY_BE_OURS = re.compile("steady|aws", re.IGNORECASE)


def refuse_near_misses(task_variables: Iterable[object], environment: Iterable[str]) -> None:
    """Fail if a variable is spelt nearly like one of ours, or is one of ours but set in the wrong place."""
    for name in _strangers(task_variables, _OF_ANSIBLE):
        if name.upper() in _OF_THE_ENVIRONMENT:
            _refuse(f"The variable {name}", f"the environment variable {name.upper()}")
        if meant := _nearest(name, _OF_ANSIBLE):
            _refuse(f"The variable {name}", meant)
    for name in _strangers(environment, _OF_THE_ENVIRONMENT):
        if name.lower() in _OF_ANSIBLE:
            _refuse(f"The environment variable {name}", f"the Ansible variable {name.lower()}")
        if meant := _nearest(name, _OF_THE_ENVIRONMENT):
            _refuse(f"The environment variable {name}", meant)
    for section, keys in _configuration().items():
        for key in keys if _nearest(section, [_SECTION]) else ():
            meant = _nearest(key.removeprefix(f"{_SECTION}_"), _KEYS)
            if meant and (section, key) != (_SECTION, meant):
                _refuse(f"{key} under [{section}] in ansible.cfg", f"{meant} under [{_SECTION}]")


def is_plan_required(environment: Mapping[str, str]) -> bool:
    """Tell whether the environment or ansible.cfg asks for an approved plan. Neither can overrule the other."""
    given = {
        REQUIRE_PLAN: environment.get(REQUIRE_PLAN),
        "require_plan": _configuration().get(_SECTION, {}).get("require_plan"),
    }
    is_required = False
    for name, value in given.items():
        try:
            is_required |= value is not None and boolean(value.strip("\"'"), strict=True)
        except TypeError:
            # An empty value is most likely a variable that CI did not pass on.
            raise TaskError(
                f"{name} is {printable(repr(value))}, and must be true or false. Nothing was changed."
            ) from None
    return is_required


@functools.cache
def _configuration() -> dict[str, dict[str, str]]:
    """Return ansible.cfg by section and key. Ansible reads only the keys of a plugin that is loaded."""
    parser = configparser.ConfigParser(inline_comment_prefixes=(";",), interpolation=None)
    parser.read(constants.config.get_config_value("CONFIG_FILE") or (), encoding="utf-8")
    return {section: dict(parser[section]) for section in parser.sections()}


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
