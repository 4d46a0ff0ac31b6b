"""Model requests, and the clauses that test them.

A request consists of parts: its action, resource and principal, and one part for each condition key. A clause is what
a statement demands of one part. `"NotResource": [...]` is a clause, and so is each key under a condition operator.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Union

from ..._values.unknown import UNKNOWN, has_unknown
from ..language.document import content_key, listed, lower, quoted
from .budget import UndecidedError
from .globs import ANY_TEXT, Glob, Style, Symbol
from .intervals import Interval, read_interval
from .patterns import anonymous_serial, text_pattern

# The parts that every request has. Its other parts are condition keys, in lower case.
ACTION = "Action"
RESOURCE = "Resource"
PRINCIPAL = "Principal"
ELEMENTS = (ACTION, RESOURCE, PRINCIPAL)

# The values of one part. An empty tuple means that the request lacks the key.
Values = tuple[str, ...]
Request = dict[str, Values]
# The pylint of ansible-test refuses | here.
Pattern = Union[Glob, Interval]  # noqa: UP007

_ORDERS = ("Equals", "NotEquals", "LessThan", "LessThanEquals", "GreaterThan", "GreaterThanEquals")
COMPARISONS = (
    *("StringEquals", "StringNotEquals", "StringEqualsIgnoreCase", "StringNotEqualsIgnoreCase"),
    *("StringLike", "StringNotLike", "ArnEquals", "ArnNotEquals", "ArnLike", "ArnNotLike"),
    *(scale + order for scale in ("Numeric", "Date") for order in _ORDERS),
    *("Bool", "BinaryEquals", "IpAddress", "NotIpAddress", "Null"),
)
_OPERATOR = re.compile(rf"(?:(ForAllValues|ForAnyValue):)?({'|'.join(COMPARISONS)})(IfExists)?")
_ORDERED_COMPARISON = re.compile(r"(?P<scale>Numeric|Date|IpAddress)(?P<order>.*)")
_STYLES: dict[str, Style] = {"StringLike": "wildcards", "StringEqualsIgnoreCase": "any case", "Bool": "any case"}


def single_value(request: Request, element: str) -> str:
    """Return the action, resource or principal of a request, which has exactly one of each."""
    return request[element][0]


class Operator(NamedTuple):
    """A condition operator taken apart, such as ForAllValues:StringNotLikeIfExists."""

    # ForAllValues, ForAnyValue, or empty.
    quantifier: str
    # Without its Not, such as StringLike.
    comparison: str
    negated: bool
    if_exists: bool


def read_operator(name: str) -> Operator | None:
    """Take an operator's name apart. Return None if AWS has no such operator."""
    found = _OPERATOR.fullmatch(name)
    if not found:
        return None
    quantifier, comparison, if_exists = found.groups(default="")
    return Operator(quantifier, comparison.replace("Not", ""), negated="Not" in comparison, if_exists=bool(if_exists))


@dataclass(frozen=True, eq=False)
class Clause:
    """A test of one part of a request: its value must match one of the patterns, or none if `negated`."""

    part: str
    patterns: tuple[Pattern, ...]
    negated: bool = False
    # ForAllValues, ForAnyValue, or empty for a single value.
    quantifier: str = ""
    # Whether the clause holds for a request that lacks the key.
    if_missing: bool = False
    # The operator and key as the policy spells them. They are empty unless the clause comes from a Condition.
    operator: str = ""
    key: str = ""

    @cached_property
    def globs(self) -> tuple[Glob, ...]:
        return tuple(pattern for pattern in self.patterns if isinstance(pattern, Glob))

    @cached_property
    def symbols(self) -> tuple[Symbol, ...]:
        return tuple(dict.fromkeys(symbol for glob in self.globs for symbol in glob.symbols))

    @cached_property
    def parts_read(self) -> frozenset[str]:
        """The part that it tests, and those that its policy variables take their values from."""
        return frozenset((self.part, *(symbol.name for symbol in self.symbols if symbol.is_variable)))

    def holds(self, values: Values) -> bool:
        """Tell whether the values that a request has for this part pass the test."""
        if not values:
            return self.if_missing
        passes = [any(pattern.matches(value) for pattern in self.patterns) != self.negated for value in values]
        if self.quantifier == "ForAllValues":
            return all(passes)
        if self.quantifier:
            return any(passes)
        # With several values and no set operator, AWS's simulator fails an operator and its negation alike.
        return passes == [True]

    def substitute(self, variables: Mapping[str, str | None]) -> Clause:
        """Return the clause with text in place of its symbols. A pattern whose variable has no value is dropped."""
        if not self.symbols:
            return self
        globs = (glob.substitute(variables) if glob.symbols else glob for glob in self.globs)
        return replace(self, patterns=tuple(filter(None, globs)))

    def with_known_variables(self, values_of: Callable[[str], Values | None]) -> Clause:
        """Return the clause with text in place of each policy variable for which `values_of` does not give None."""
        known = {one.name: values_of(one.name) for one in self.symbols if one.is_variable}
        texts = {name: next(iter(values), None) for name, values in known.items() if values is not None}
        if not texts:
            return self
        return replace(self, patterns=tuple(filter(None, (glob.with_variables(texts) for glob in self.globs))))


def clauses_left(clauses: Iterable[Clause], values_of: Callable[[str], Values | None]) -> tuple[Clause, ...] | None:
    """Return the clauses that the known parts of a request leave open, or None if one of them fails.

    `values_of` gives the values of a part, or None if they are not known.
    """
    left = []
    for written in clauses:
        clause = written.with_known_variables(values_of) if written.symbols else written
        values = values_of(clause.part)
        if values is None or (values and clause.symbols):
            left.append(clause)
        elif not clause.holds(values):
            return None
    return tuple(left)


def condition_clause(name: str, key: str, written: Any, has_variables: bool) -> Clause:
    """Return the clause for `{name: {key: written}}` in a Condition, or raise UndecidedError if it is malformed."""
    operator = read_operator(name)
    if operator is None:
        raise UndecidedError(f"{name} is not a condition operator")
    if not key:
        raise UndecidedError(f"{name} has an empty condition key")
    values = require_texts([quoted(value) for value in listed(written)], f"{name} of {key}")
    comparison = operator.comparison
    if not comparison.startswith(("String", "Arn")) and has_unknown(values):
        return _opaque_clause(name, key, values)
    part = f"{key} {anonymous_serial(key)}" if has_unknown(key) else lower(key)
    if comparison == "Null":
        return _null_clause(part, name, key, values)
    patterns = tuple(_pattern(comparison, value, has_variables) for value in values)
    return Clause(part, patterns, operator.negated, operator.quantifier, _holds_if_missing(operator), name, key)


def _holds_if_missing(operator: Operator) -> bool:
    # For a missing key, ForAnyValue is false and ForAllValues is true, with or without IfExists.
    if operator.quantifier:
        return operator.quantifier == "ForAllValues"
    return operator.negated or operator.if_exists


def _null_clause(part: str, name: str, key: str, values: list[str]) -> Clause:
    """Return the clause for Null, where "true" accepts a missing key, and "false" a key with any value."""
    answers = set(map(lower, values))
    if answers - {"true", "false"}:
        raise UndecidedError(f"Null of {key} is neither true nor false")
    patterns = (ANY_TEXT,) if "false" in answers else ()
    return Clause(part, patterns, quantifier="ForAnyValue", if_missing="true" in answers, operator=name, key=key)


def require_texts(value: Any, place: str) -> list[str]:
    """Return a text or a list of texts as a list. Raise UndecidedError for anything else."""
    items = listed(value)
    if not all(isinstance(item, str) for item in items):
        raise UndecidedError(f"{place} holds something other than text")
    return items


def _opaque_clause(name: str, key: str, values: list[str]) -> Clause:
    """Return a clause for a comparison with an unknown number, date, address or boolean.

    All that is known is that the same comparison has the same outcome wherever it appears. So it gets a part of its
    own, which the solver is free to make pass or fail.
    """
    comparison = content_key([name, key, values])
    part = f"{comparison} {anonymous_serial(comparison)}"
    return Clause(part, (text_pattern(UNKNOWN + "<>", "exact"),), operator=name, key=key)


def _pattern(comparison: str, value: str, has_variables: bool) -> Pattern:
    """Return the pattern for one value of a condition."""
    if ordered := _ORDERED_COMPARISON.fullmatch(comparison):
        interval = read_interval(ordered["scale"], ordered["order"], value)
        if interval is None:
            raise UndecidedError(f"{comparison} cannot compare with {value!r}")
        return interval
    if comparison.startswith("Arn"):
        return text_pattern(value, "wildcards", has_variables, "arn")
    return text_pattern(value, _STYLES.get(comparison, "exact"), has_variables and comparison.startswith("String"))
