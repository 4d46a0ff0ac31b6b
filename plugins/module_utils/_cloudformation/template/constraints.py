"""Hold a parameter's value to the constraints of its declaration, as CloudFormation does."""

from __future__ import annotations

import json
import re
import subprocess
import sys
import warnings
from collections.abc import Iterator, Mapping
from decimal import Decimal, InvalidOperation
from typing import Any

from ..._values.text import join_first
from .model import ParameterDeclaration
from .syntax import as_text

CONSTRAINT_KEYS = ("Type", "AllowedValues", "AllowedPattern", "MinLength", "MaxLength", "MinValue", "MaxValue")

_MOST_NAMED = 12
_ESCAPE = re.compile(r"\\.", re.DOTALL)
# Java reads these as a union or an intersection of classes, and Python as plain characters.
_CLASS_OPERATION = re.compile(r"\[[^]]*(\[|&&)")
_REPEATED_GROUP = re.compile(r"\)([*+]|\{\d*,)")
_MATCH_IN_CHILD = "import json, re, sys; sys.exit(3 * (not re.fullmatch(*json.load(sys.stdin), re.ASCII)))"
_NO_MATCH = 3
_LONGEST_MATCH = 2


def violation(value: str, declared: ParameterDeclaration, written: Mapping[str, Any]) -> str | None:
    """Say which constraint a value breaks, as in "must be at most 5". `written` is the declaration in the template."""
    # For a parameter of an SSM type, the constraints are on the name.
    items = value if declared.names_ssm_parameter else declared.value_of(value)
    if isinstance(items, str):
        return next(_violations(items, declared, written), None)
    if not value or value in declared.allowed:
        return None
    problem = next((one for item in items for one in _violations(item, declared, written)), None)
    return problem and f"{problem}, in each of its items"


def _violations(text: str, declared: ParameterDeclaration, written: Mapping[str, Any]) -> Iterator[str]:
    is_number = declared.kind in ("Number", "List<Number>")
    number = _number(text) if is_number else None
    if is_number and text and number is None:
        yield "must be a number"

    is_allowed = text in declared.allowed or (number is not None and number in map(_number, declared.allowed))
    if declared.allowed and not is_allowed:
        yield "must be one of its AllowedValues" if declared.no_echo else f"must be one of {_listed(declared.allowed)}"

    pattern = as_text(written.get("AllowedPattern"))
    if pattern and not is_number and not _may_match(pattern, text):
        yield "must match its AllowedPattern" if declared.no_echo else f"must match {pattern}"

    if number is not None:
        yield from _out_of_range(number, written, "Value", "must be {}")
    elif declared.kind == "String":
        yield from _out_of_range(Decimal(len(text)), written, "Length", "must have a length of {}")


def _out_of_range(actual: Decimal, written: Mapping[str, Any], measure: str, rule: str) -> Iterator[str]:
    lowest, highest = (_number(as_text(written.get(f"{bound}{measure}"))) for bound in ("Min", "Max"))
    if lowest is not None and actual < lowest:
        yield rule.format(f"at least {lowest}")
    if highest is not None and actual > highest:
        yield rule.format(f"at most {highest}")


def _listed(allowed: tuple[str, ...]) -> str:
    return join_first([repr(value) for value in allowed], _MOST_NAMED)


def _number(text: str) -> Decimal | None:
    try:
        number = Decimal(text)
    except InvalidOperation:
        return None
    return number if number.is_finite() else None


def _may_match(pattern: str, text: str) -> bool:
    """Match a pattern that is written for Java. One that Python would read otherwise, or not at all, passes."""
    unescaped = _ESCAPE.sub("_", pattern)
    if _CLASS_OPERATION.search(unescaped) or "\\v" in pattern:
        return True
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            compiled = re.compile(pattern, re.ASCII)
    except (re.error, FutureWarning, DeprecationWarning, OverflowError, ValueError):
        return True
    if not _REPEATED_GROUP.search(unescaped):
        return compiled.fullmatch(text) is not None

    # Python can take exponential time over a repeated group, where Java does not, and only a process can be stopped.
    try:
        child = subprocess.run(
            [sys.executable, "-I", "-S", "-c", _MATCH_IN_CHILD],
            input=json.dumps([pattern, text]).encode(),
            capture_output=True,
            timeout=_LONGEST_MATCH,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return True
    return child.returncode != _NO_MATCH
