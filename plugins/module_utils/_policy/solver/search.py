"""Find a request that passes some clauses and matches none of some rules, or prove that there is none.

A rule stops matching as soon as one of its clauses fails, so the search has a choice for each excluded rule, and it
backtracks over those choices. It starts with a request that passes the required clauses. While an excluded rule matches
that request, it picks one of the rule's clauses, adds the constraint that this clause fails, and asks `values` for a
new value of the part that the clause tests. If there is no such value, it tries the rule's next clause.

For example, require `Resource a/*` and exclude a rule with `Resource a/*` and `aws:SecureTransport true`. No resource
can both pass and fail a/*, so the search makes the second clause fail, and returns a request without that key.

This is exact as long as each part of the request can be chosen by itself. Symbols break that, since they tie one part
to another, and AWS does not define a plain operator on a key with several values. `Search.find` deals with both.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

from ..model.budget import Budget, UndecidedError
from ..model.clauses import PRINCIPAL, RESOURCE, Clause, Request, Values
from ..model.globs import ANY_TEXT, Glob
from .samples import STRANGER, variable_sample
from .values import Constraint, find_values, may_be_multivalued

Clauses = Sequence[Clause]
# The value of each policy variable, or None if the request lacks that key.
_Variables: TypeAlias = "dict[str, str | None]"
# The constraints on each part of a request.
_Constraints = dict[str, tuple[Constraint, ...]]

_DEFAULT_REQUEST: Request = {RESOURCE: ("*",), PRINCIPAL: (STRANGER,)}


class _Candidate(NamedTuple):
    """A node of the search: the constraints chosen so far, and a request that meets them."""

    constraints: _Constraints
    request: Request


class _Mode(NamedTuple):
    """How one run of the search reads the clauses."""

    # The keys that can have several values.
    multivalued: frozenset[str]
    # A relaxed search lets each symbol, and each undefined test, come out as suits it. So it misses no request,
    # but the one that it finds may be impossible.
    relaxed: bool


class Search:
    """Finds requests for one analysis, whose searches share a budget and caches."""

    def __init__(self) -> None:
        self.budget = Budget()
        # The reasons why some queries have no certain answer.
        self.undecided: list[str] = []
        self._values_cache: dict[object, Values | None] = {}
        self._holds_cache: dict[tuple[Clause, Values], bool] = {}
        self._substituted_cache: dict[object, Clause] = {}

    def find(self, required: Clauses, excluded: Sequence[Clauses]) -> Request | None:
        """Return a request for which all required clauses hold, and in each excluded group at least one fails.

        None is a proof that there is no such request. Raise UndecidedError if there is neither a request nor a proof.
        """
        clauses = [*required, *(clause for group in excluded for clause in group)]
        self.budget.spend(10 + len(clauses))
        multivalued = frozenset(clause.part for clause in clauses if may_be_multivalued(clause))
        symbols = dict.fromkeys(symbol for clause in clauses for symbol in clause.symbols)

        # 1. Give each variable a plausible value. That settles most searches.
        samples: _Variables = {symbol.name: variable_sample(symbol.name) for symbol in symbols if symbol.is_variable}
        if request := self._find_with(samples, required, excluded, multivalued):
            return request
        has_undefined_test = any(clause.part in multivalued and not clause.quantifier for clause in clauses)
        if not symbols and not has_undefined_test:
            return None

        # 2. Other values might work. If even a relaxed search finds nothing, none do.
        relaxed_mode = _Mode(multivalued, relaxed=True)
        relaxed_request = self._backtrack([*required, *_implied_clauses(required)], excluded, relaxed_mode)
        if relaxed_request is None:
            return None

        # 3. Guess values from what the relaxed search found.
        tried = [samples]
        for variables in _guesses(samples, relaxed_request, clauses, self.budget):
            self.budget.spend(50)
            if variables in tried:
                continue
            tried.append(variables)
            if request := self._find_with(variables, required, excluded, multivalued):
                return request

        # 4. An unknown value may turn out to be anything, so with one the relaxed request counts as possible.
        if any(not symbol.is_variable for symbol in symbols):
            return relaxed_request
        if symbols:
            names = ", ".join("${" + name + "}" for name in samples)
            raise UndecidedError(f"the answer depends on the value of {names}")
        raise UndecidedError(
            f"{min(multivalued)} can have several values, and is tested without ForAnyValue or ForAllValues"
        )

    def _find_with(
        self, variables: _Variables, required: Clauses, excluded: Sequence[Clauses], multivalued: frozenset[str]
    ) -> Request | None:
        """Search among the requests in which the variables have these values."""
        groups = [[self._substituted(clause, variables) for clause in group] for group in excluded]
        clauses = [self._substituted(clause, variables) for clause in required]
        # A variable is a condition key, so the request must have that very value for it.
        for name, value in variables.items():
            if value is None:
                clauses.append(Clause(name, (), if_missing=True))
            else:
                clauses.append(Clause(name, (Glob(value, value),)))
        return self._backtrack(clauses, groups, _Mode(multivalued, relaxed=False))

    def _substituted(self, clause: Clause, variables: _Variables) -> Clause:
        if not clause.symbols:
            return clause
        key = (clause, *(variables.get(symbol.name) for symbol in clause.symbols))
        if key not in self._substituted_cache:
            self.budget.spend(20 * len(clause.patterns))
            self._substituted_cache[key] = clause.substitute(variables)
        return self._substituted_cache[key]

    def _backtrack(self, required: Clauses, excluded: Sequence[Clauses], mode: _Mode) -> Request | None:
        """Search depth first for a request that passes the required clauses and matches no excluded group."""
        constraints: _Constraints = {}
        for clause in required:
            constraints[clause.part] = (*constraints.get(clause.part, ()), Constraint(clause, holds=True))
        first = self._constrained(_Candidate({}, _DEFAULT_REQUEST), constraints, mode)
        if first is None:
            return None
        stack = [first]
        while stack:
            candidate = stack.pop()
            branches = self._fewest_branches(candidate, excluded, mode)
            if branches is None:
                return candidate.request
            stack += reversed(branches)
        return None

    def _fewest_branches(
        self, candidate: _Candidate, excluded: Sequence[Clauses], mode: _Mode
    ) -> list[_Candidate] | None:
        """Return the ways to make one excluded group fail that still matches, or None if none matches.

        The group with the fewest ways goes first, which keeps the search small. An empty list is a dead end.
        """
        self.budget.spend(len(excluded))
        fewest = None
        for group in excluded:
            if all(self._may_hold(clause, candidate, mode) for clause in group):
                branches = list(self._branches(group, candidate, mode))
                if fewest is None or len(branches) < len(fewest):
                    fewest = branches
                if len(fewest) <= 1:
                    break
        return fewest

    def _branches(self, group: Clauses, candidate: _Candidate, mode: _Mode) -> Iterator[_Candidate]:
        """Yield a new candidate for each clause of the group that can be made to fail."""
        for clause in group:
            constraints = (*candidate.constraints.get(clause.part, ()), Constraint(clause, holds=False))
            if branch := self._constrained(candidate, {clause.part: constraints}, mode):
                yield branch

    def _constrained(self, candidate: _Candidate, changed: _Constraints, mode: _Mode) -> _Candidate | None:
        """Return the candidate with these constraints for some parts, or None if no values can meet them."""
        request = dict(candidate.request)
        for part, constraints in changed.items():
            self.budget.spend(3 + len(constraints))
            is_multivalued = part in mode.multivalued
            key = (part, constraints, is_multivalued, mode.relaxed)
            if key not in self._values_cache:
                self._values_cache[key] = find_values(part, constraints, is_multivalued, mode.relaxed, self.budget)
            values = self._values_cache[key]
            if values is None:
                return None
            request[part] = values
        return _Candidate({**candidate.constraints, **changed}, request)

    def _may_hold(self, clause: Clause, candidate: _Candidate, mode: _Mode) -> bool:
        """Tell whether the clause holds for the candidate, or in a relaxed search, whether it still could."""
        values = candidate.request.get(clause.part, ())
        if mode.relaxed:
            if Constraint(clause, holds=False) in candidate.constraints.get(clause.part, ()):
                return False
            # The values may not be real ones, so only a constraint can make the clause fail.
            if values:
                return True
        if (clause, values) not in self._holds_cache:
            self.budget.spend(2 + len(clause.patterns) * (1 + sum(map(len, values)) ** 2 // 8192) // 2)
            self._holds_cache[clause, values] = clause.holds(values)
        return self._holds_cache[clause, values]


def _implied_clauses(required: Clauses) -> Iterator[Clause]:
    """Yield a clause "this key is present" for each variable without which a required clause cannot hold."""
    for clause in required:
        if clause.negated or clause.if_missing:
            continue
        for symbol in clause.symbols:
            needs_value = symbol.is_variable and symbol.default is None
            if needs_value and all(symbol in glob.symbols for glob in clause.globs):
                yield Clause(symbol.name, (ANY_TEXT,))


def _guesses(samples: _Variables, relaxed_request: Request, clauses: Clauses, budget: Budget) -> Iterator[_Variables]:
    """Yield values for the variables that may turn the result of a relaxed search into a real request."""
    # The values that the request has for the variables' own keys.
    from_request = dict(samples)
    for name in samples:
        if name in relaxed_request:
            from_request[name] = next(iter(relaxed_request[name]), None)
    yield from_request

    # The values with which a pattern would match what the request has, for each pattern and for all so far.
    accumulated = from_request
    for clause in clauses:
        if not clause.symbols:
            continue
        for glob in clause.globs:
            for text in relaxed_request.get(clause.part, ()):
                budget.spend(len(glob.symbols) * len(text) ** 2 // 64)
                bound = {symbol.name: value for symbol, value in glob.bindings(text) if symbol.is_variable}
                accumulated = {**accumulated, **bound}
                yield {**from_request, **bound}
                yield {**samples, **bound}
                yield accumulated

    # One variable missing, all missing, and all equal.
    for name in samples:
        yield {**from_request, name: None}
    yield dict.fromkeys(samples, None)
    yield dict.fromkeys(samples, "example")
