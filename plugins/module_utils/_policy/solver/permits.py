"""Decide whether a caller can make a request of which only some parts are known, such as who calls and on what.

The known parts settle most clauses at once. Only if others are left does the solver look for values that pass them.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from ..model.budget import ExhaustedError, UndecidedError
from ..model.clauses import Clause, Values
from ..model.globs import Glob
from ..model.rules import Rule
from .search import Search


class Certainty(IntEnum):
    """How sure it is that something can be done. The surest is the largest."""

    # It rests on something that IAM cannot show, such as an existing function or a bucket's tags.
    UNCERTAIN = 1
    # The policies allow it, under a condition that a request can meet.
    CONDITIONAL = 2
    UNCONDITIONAL = 3


SUREST_FIRST = sorted(Certainty, reverse=True)


def _nothing_is_hidden(clause: Clause) -> bool:
    return False


class Facts(NamedTuple):
    """What is known of a request. The caller may choose each part that is not."""

    # By part. An empty tuple means that the request lacks the key.
    values: Mapping[str, Values]
    # Of the keys that start with one of these, such as aws:principaltag/, the request has only those in `values`.
    complete: tuple[str, ...] = ()
    # What the caller's choices must pass.
    limits: tuple[Clause, ...] = ()
    # Tells whether a clause tests something that the caller cannot choose, and that IAM does not show.
    is_hidden: Callable[[Clause], bool] = _nothing_is_hidden

    def of(self, part: str) -> Values | None:
        """Return the values of a part, or None if they are not known."""
        values = self.values.get(part)
        return () if values is None and part.startswith(self.complete) else values

    def with_values(self, values: Mapping[str, Values]) -> Facts:
        return self._replace(values={**self.values, **values})

    def merged(self, other: Facts) -> Facts:
        """Return these facts together with the other's, which decides where the two differ."""
        values = {**self.values, **other.values}
        return Facts(values, self.complete + other.complete, self.limits + other.limits, other.is_hidden)


class Permit(NamedTuple):
    """Why a request can be made."""

    certainty: Certainty
    # The Allows that let it in.
    allows: tuple[Rule, ...]
    # The Denys that it has to avoid.
    denies: tuple[Rule, ...] = ()
    # The conditions of both that the facts leave open, and the clauses with text that is not known yet.
    open_clauses: tuple[Clause, ...] = ()


class _Open(NamedTuple):
    """A rule that may apply, with the clauses that decide it."""

    rule: Rule
    clauses: tuple[Clause, ...]


def find_permit(allow_groups: Sequence[Sequence[Rule]], denies: Iterable[Rule], facts: Facts) -> Permit | None:
    """Return the surest way to match an Allow of each group and no Deny, or None if there is none.

    The rules' actions play no part, so they must all include the request's action.
    """
    groups = [list(_still_open(group, facts)) for group in allow_groups]
    if not all(groups):
        return None
    threats = list(_still_open(denies, facts))
    # Each attempt relies on none of the clauses that would make it less sure.
    attempts: dict[Certainty, Callable[[Clause], bool]] = {
        Certainty.UNCONDITIONAL: _is_condition,
        Certainty.CONDITIONAL: facts.is_hidden,
        Certainty.UNCERTAIN: _nothing_is_hidden,
    }
    for certainty, is_doubted in attempts.items():
        usable = [[one for one in group if not any(map(is_doubted, one.clauses))] for group in groups]
        excluded = [[clause for clause in threat.clauses if not is_doubted(clause)] for threat in threats]
        for chosen in itertools.product(*usable) if all(excluded) else ():
            if _is_possible([clause for one in chosen for clause in one.clauses], excluded, facts):
                return _permit(certainty, chosen, [] if certainty is Certainty.UNCONDITIONAL else threats)
    return None


def surest(permits: Iterable[Permit | None]) -> Permit | None:
    """Return the first of the surest permits."""
    return max(filter(None, permits), key=lambda permit: permit.certainty, default=None)


def _permit(certainty: Certainty, allows: Sequence[_Open], denies: Sequence[_Open]) -> Permit:
    conditions = tuple(clause for one in (*allows, *denies) for clause in one.clauses if _is_condition(clause))
    return Permit(certainty, tuple(one.rule for one in allows), tuple(one.rule for one in denies), conditions)


def _is_condition(clause: Clause) -> bool:
    return bool(clause.key or clause.symbols)


def _still_open(rules: Iterable[Rule], facts: Facts) -> Iterator[_Open]:
    """Yield the rules that the facts do not rule out."""
    for rule in rules:
        remaining = []
        for written in rule.clauses:
            clause = _with_known_variables(written, facts) if written.symbols else written
            values = facts.of(clause.part)
            if values is None or clause.symbols:
                remaining.append(clause)
            elif not clause.holds(values):
                break
        else:
            yield _Open(rule, tuple(remaining))


def _with_known_variables(clause: Clause, facts: Facts) -> Clause:
    """Fill in the clause's policy variables, if the facts give them all."""
    variables: dict[str, str | None] = {}
    for symbol in clause.symbols:
        values = facts.of(symbol.name) if symbol.is_variable else None
        if values is None:
            return clause
        variables[symbol.name] = next(iter(values), None)
    return clause.substitute(variables)


def _is_possible(required: Sequence[Clause], excluded: Sequence[Sequence[Clause]], facts: Facts) -> bool:
    """Tell whether a request can pass the required clauses, and fail one of each excluded group.

    What the solver cannot decide counts as possible, so that an intricate policy hides nothing.
    """
    clauses = [*required, *itertools.chain(*excluded)]
    variables = (symbol.name for clause in clauses for symbol in clause.symbols if symbol.is_variable)
    parts = dict.fromkeys((*(clause.part for clause in clauses), *variables))
    limits = [limit for limit in facts.limits if limit.part in parts]
    known = [_pinned(part, values) for part in parts if (values := facts.of(part)) is not None]
    are_independent = len(parts) == len(required) and not (excluded or limits or known)
    if are_independent and all(clause.patterns and not clause.negated for clause in required):
        return True
    try:
        return Search().find([*required, *limits, *known], excluded) is not None
    except (UndecidedError, ExhaustedError):
        return True


def _pinned(part: str, values: Values) -> Clause:
    """Return a clause that holds only for this value of the part, or only for its absence."""
    return Clause(part, tuple(Glob(value, value) for value in values), if_missing=not values)
