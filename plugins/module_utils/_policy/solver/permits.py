"""Decide whether a caller can make a request of which only some parts are known, such as who calls and on what.

The known parts settle most clauses at once. Only if others are left does the solver look for values that pass them.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from ..model.budget import ExhaustedError, UndecidedError
from ..model.clauses import Clause, Values, clauses_left
from ..model.doubt import is_doubt
from ..model.globs import Glob
from ..model.rules import Rule
from .search import Search


class Certainty(IntEnum):
    """How sure it is that something can be done. The surest is the largest."""

    # It rests on something that IAM cannot show, such as an existing function or a bucket's tags.
    UNCERTAIN = 1
    # The same, but it is allowed on every resource, so any one such thing will do.
    LIKELY = 2
    # The policies allow it, under a condition that a request can meet.
    CONDITIONAL = 3
    UNCONDITIONAL = 4

    @property
    def is_certain(self) -> bool:
        return self >= Certainty.CONDITIONAL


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
    # The starts of the keys that the caller may leave out. A test that passes without such a key keeps nobody out.
    optional: tuple[str, ...] = ()
    # The keys that may have any value, although they start with one of `complete`.
    open_keys: tuple[str, ...] = ()

    def of(self, part: str) -> Values | None:
        """Return the values of a part, or None if they are not known."""
        values = self.values.get(part)
        return () if values is None and part.startswith(self.complete) and part not in self.open_keys else values

    def with_values(self, values: Mapping[str, Values]) -> Facts:
        return self._replace(values={**self.values, **values})

    def merged(self, other: Facts) -> Facts:
        """Return these facts together with the other's, which decides where the two differ."""
        values = {**self.values, **other.values}
        limits, optional = self.limits + other.limits, self.optional + other.optional
        complete, open_keys = self.complete + other.complete, self.open_keys + other.open_keys
        return Facts(values, complete, limits, other.is_hidden, optional, open_keys)

    def without_optional_keys(self) -> Facts:
        return self._replace(complete=self.complete + self.optional)


class _Open(NamedTuple):
    """A rule that may apply, with the clauses that decide it."""

    rule: Rule
    clauses: tuple[Clause, ...]


class Requests(NamedTuple):
    """All the requests that some rules let in, as far as the facts leave them open."""

    # A request matches an Allow of each group of one route.
    routes: Sequence[Sequence[Sequence[_Open]]]
    denies: Sequence[_Open]
    facts: Facts

    def choices(self) -> Iterator[tuple[_Open, ...]]:
        """Yield each set of Allows that together let a request in."""
        return (chosen for route in self.routes for chosen in itertools.product(*route))

    def covers(self, other: Requests) -> bool:
        """Tell whether each of the other's requests is one of these. Only True is certain."""
        ours = [_clauses_of(chosen) for chosen in self.choices()]
        their_denies = [deny.clauses for deny in other.denies]
        kept = set(map(_meaning, their_denies))
        lifted = [deny.clauses for deny in self.denies if _meaning(deny.clauses) not in kept]
        for theirs in map(_clauses_of, other.choices()):
            is_as_before = any(_meaning(one) <= _meaning(theirs) for one in ours)
            if not is_as_before and _is_possible(theirs, [*their_denies, *ours], other.facts):
                return False
            if any(_is_possible([*theirs, *deny], their_denies, other.facts) for deny in lifted):
                return False
        return True


class Permit(NamedTuple):
    """Why a request can be made."""

    certainty: Certainty
    # The Allows that let it in.
    allows: tuple[Rule, ...]
    # The Denys that it has to avoid.
    denies: tuple[Rule, ...] = ()
    # The conditions of both that the facts leave open, and the clauses with text that is not known yet.
    open_clauses: tuple[Clause, ...] = ()
    # All the requests that are let in, by these Allows or by others. Each item is for another form of the request.
    requests: tuple[Requests, ...] = ()

    @property
    def is_in_doubt(self) -> bool:
        """Whether it rests on something that cannot be read or parsed."""
        return any(is_doubt(clause.part) for clause in self.open_clauses)

    def covers(self, other: Permit) -> bool:
        """Tell whether whoever can use the other can use this one. Only True is certain."""
        if self.certainty is Certainty.UNCONDITIONAL:
            return True
        are_ours = (any(ours.covers(theirs) for ours in self.requests) for theirs in other.requests)
        return self.certainty >= other.certainty and all(are_ours)


Route = Sequence[Sequence[Rule]]


def find_permit(routes: Sequence[Route], denies: Sequence[Rule], facts: Facts) -> Permit | None:
    """Return the surest way to match an Allow of each group of one route, and no Deny. Return None if there is none.

    The rules' actions play no part, so they must all include the request's action.
    """
    requests = _requests(routes, denies, facts)
    permit = _surest_way(requests)
    if permit and facts.optional and any(clause.part.startswith(facts.optional) for clause in permit.open_clauses):
        permit = surest([_surest_way(_requests(routes, denies, facts.without_optional_keys())), permit])
    return permit and permit._replace(requests=(requests,))


def _requests(routes: Sequence[Route], denies: Sequence[Rule], facts: Facts) -> Requests:
    groups = ([list(_still_open(group, facts)) for group in route] for route in routes)
    possible = [route for route in groups if all(route)]
    return Requests(possible, list(_still_open(denies, facts)) if possible else [], facts)


def _surest_way(requests: Requests) -> Permit | None:
    facts, threats = requests.facts, requests.denies
    # Each attempt relies on none of the clauses that would make it less sure.
    attempts: dict[Certainty, Callable[[Clause], bool]] = {
        Certainty.UNCONDITIONAL: _is_condition,
        Certainty.CONDITIONAL: facts.is_hidden,
        Certainty.UNCERTAIN: _nothing_is_hidden,
    }
    for certainty, is_avoided in attempts.items() if requests.routes else ():
        excluded = [[clause for clause in threat.clauses if not is_avoided(clause)] for threat in threats]
        usable = (chosen for chosen in requests.choices() if not any(map(is_avoided, _clauses_of(chosen))))
        for chosen in sorted(usable, key=_rests_on_doubt) if all(excluded) else ():
            if _is_possible(_clauses_of(chosen), excluded, facts):
                return _permit(certainty, chosen, [] if certainty is Certainty.UNCONDITIONAL else threats)
    return None


def surest(permits: Iterable[Permit | None]) -> Permit | None:
    """Return the first of the surest permits, with the requests of them all."""
    found = list(filter(None, permits))
    best = max(found, key=lambda permit: (permit.certainty, not permit.is_in_doubt), default=None)
    if best and len(found) > 1:
        return best._replace(requests=tuple(requests for permit in found for requests in permit.requests))
    return best


def _clauses_of(rules: Iterable[_Open]) -> list[Clause]:
    return [clause for rule in rules for clause in rule.clauses]


def _rests_on_doubt(rules: Iterable[_Open]) -> bool:
    return any(is_doubt(clause.part) for clause in _clauses_of(rules))


def _meaning(clauses: Iterable[Clause]) -> frozenset[object]:
    """Return a set that is equal for clauses which are spelt the same, in whichever documents they stand."""

    def spelling(clause: Clause) -> frozenset[object]:
        return frozenset(one.tokens if isinstance(one, Glob) else one.text for one in clause.patterns)

    return frozenset((clause.part, clause.operator, clause.negated, spelling(clause)) for clause in clauses)


def _permit(certainty: Certainty, allows: Sequence[_Open], denies: Sequence[_Open]) -> Permit:
    conditions = tuple(clause for one in (*allows, *denies) for clause in one.clauses if _is_condition(clause))
    return Permit(certainty, tuple(one.rule for one in allows), tuple(one.rule for one in denies), conditions)


def _is_condition(clause: Clause) -> bool:
    return bool(clause.key or clause.symbols)


def _still_open(rules: Iterable[Rule], facts: Facts) -> Iterator[_Open]:
    """Yield the rules that the facts do not rule out."""
    limited = {limit.part for limit in facts.limits}
    for rule in rules:
        left = clauses_left(rule.clauses, facts.of)
        if left is not None and all(_is_possible([one], [], facts) for one in left if one.key and one.part in limited):
            yield _Open(rule, left)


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
