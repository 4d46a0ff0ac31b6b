"""Find what one set of policies allows and another does not. This is the entry to the solver.

The solver looks for a request that proves a gain. If it shows that no such request exists, nothing is gained. It works
in four layers, each of which hands smaller problems to the next:

1. `queries` turns the two sides into queries: which requests match this Allow, and none of those rules?
2. This module takes the Allow's action patterns one at a time, and drops the rules that are about other actions.
3. `search` finds a request that passes the clauses of the Allow, and fails one clause of each rule that is left.
4. `values` finds the value for one part of that request, such as its resource.

For example, let `Allow s3:GetObject on logs/*` become `Allow s3:GetObject, s3:PutObject on *`. For s3:PutObject the old
rule drops out, so any request is a gain. For s3:GetObject it stays, and the search finds a resource outside logs/*.

Losses are the gains of the reverse change.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..model.budget import ExhaustedError, UndecidedError
from ..model.clauses import ACTION, PRINCIPAL, RESOURCE, Clause, Request
from ..model.globs import ANY_TEXT, Glob
from ..model.rules import EVERY_SERVICE, Rule, service_of
from .queries import Permissions, Query, Scope, queries
from .search import Clauses, Search


@dataclass(eq=False)
class Gain:
    """Some access that is gained, with a request that proves it.

    Where the policies hold unknown values, it is access that some choice of those values would gain.
    """

    query: Query
    # The proof. It has no action if any of `actions` will do.
    request: Request
    # The resources and principals that contribute to the gain, as the policies spell them.
    resources: tuple[str, ...]
    principals: tuple[str, ...]
    # The same for some of the grant's conditions that list several values.
    condition_values: dict[Clause, tuple[str, ...]]
    # Other statements bear on these requests, so perhaps only some of them are gained.
    in_part: bool
    actions: list[Glob] = field(default_factory=list)

    @property
    def names_all_of_its_grant(self) -> bool:
        """Whether it has each resource, principal and condition value that its Allow lists."""
        named = {
            _element_clause(self.query.grant, RESOURCE): self.resources,
            _element_clause(self.query.grant, PRINCIPAL): self.principals,
            **self.condition_values,
        }
        return all({pattern.text for pattern in clause.patterns} <= set(texts) for clause, texts in named.items())


class Gains(NamedTuple):
    """The result of the solver."""

    gains: list[Gain]
    # The first reason why there may be further gains, or None if there are certainly none.
    undecided: str | None


def find_gains(before: Permissions, after: Permissions, partial: bool, scope: Scope | None = None) -> Gains:
    """Return what `after` allows and `before` does not, within the scope. `partial` is as in PolicyChange."""
    return solve(queries(before, after, partial, scope or Scope()))


def solve(asked: Iterable[Query]) -> Gains:
    """Return the requests that match these queries."""
    search = Search()
    gains: list[Gain] = []
    try:
        for query in asked:
            gains += _QuerySolver(query, search).solve()
    except ExhaustedError as error:
        search.undecided.append(str(error))
    return Gains(gains, next(iter(search.undecided), None))


class _Restricted(NamedTuple):
    """A rule, reduced to what it says about one action pattern."""

    rule: Rule
    # None if the rule includes all of the pattern's actions.
    action_clause: Clause | None

    def clauses(self) -> tuple[Clause, ...]:
        if self.action_clause is None:
            return self.rule.clauses
        return (self.action_clause, *self.rule.clauses)


class _Case(NamedTuple):
    """A query, reduced to the rules that bear on one action pattern. Patterns with equal cases share one search."""

    # As in Query, with the grant as the first rule of `inside`.
    inside: tuple[_Restricted, ...]
    outside: tuple[_Restricted, ...] = ()
    boundary: tuple[_Restricted, ...] | None = None
    # Keep the search to the pattern's actions. They are needed only if the rules tell those actions apart.
    action_limits: tuple[Clause, ...] = ()


class _QuerySolver:
    """Answers one query, one action pattern of its grant at a time."""

    def __init__(self, query: Query, search: Search) -> None:
        self._query = query
        self._search = search
        self._budget = search.budget
        self._gains: dict[_Case, Gain | None] = {}
        # The tokens of the narrower patterns that have had their turn.
        self._visited: set[object] = set()

    def solve(self) -> list[Gain]:
        query = self._query
        actions = query.grant.actions
        by_service = {EVERY_SERVICE: [ANY_TEXT]} if actions.negated else actions.by_service
        self._budget.spend(1 + len(by_service) // 8)
        services = self._possible_services(list(by_service))
        if query.boundary is None and not query.inside:
            # The services that no other rule mentions are gained as a whole, and need only one search between them.
            contested = query.outside.relevant_services(services)
            uncontested = sorted(set(services).difference(contested))
            if uncontested:
                patterns = [pattern for service in uncontested for pattern in by_service[service]]
                self._solve_case(patterns, _Case(inside=(_Restricted(query.grant, None),)))
            services = contested
        for service in services:
            for pattern in by_service[service]:
                self._solve_pattern(pattern)
        return [gain for gain in self._gains.values() if gain]

    def _possible_services(self, services: list[str]) -> list[str]:
        """Drop the services in which no request can match the query's `inside` and boundary."""
        for rule in self._query.inside:
            if not rule.actions.spans_services:
                named = rule.actions.by_service
                services = [service for service in services if service == EVERY_SERVICE or service in named]
        if self._query.boundary is None:
            return services
        return self._query.boundary.relevant_services(services)

    def _solve_pattern(self, actions: Glob) -> None:
        """Record what is gained among the actions of one pattern."""
        case = self._case_for(actions)
        if case is None:
            return
        rules = (*case.inside, *(case.boundary or ()), *case.outside)
        action_clauses = [rule.action_clause for rule in rules if rule.action_clause]
        if action_clauses:
            self._budget.spend(sum(len(clause.patterns) for clause in action_clauses))
            self._solve_divided_pattern(actions, case)
        else:
            self._solve_case([actions], case)

    def _case_for(self, actions: Glob) -> _Case | None:
        """Reduce the query to these actions. Return None if it is plain that none of them is gained."""
        query = self._query
        service = service_of(actions)
        required = (query.grant, *query.inside)
        inside = self._restrict(required, actions, service)
        boundary = None
        if query.boundary is not None:
            boundary = self._restrict(query.boundary.for_service(service), actions, service)
        if len(inside) < len(required) or boundary == ():
            return None
        outside = self._restrict(query.outside.for_service(service), actions, service)
        # A rule without clauses matches every request for these actions.
        if any(not rule.clauses() for rule in outside):
            return None
        return _Case(inside, outside, boundary)

    def _restrict(self, rules: Sequence[Rule], actions: Glob, service: str) -> tuple[_Restricted, ...]:
        """Return the rules that include any of these actions."""
        self._budget.spend(1 + len(rules))
        restricted = []
        for rule in rules:
            included = rule.actions.restrict(actions, service, self._budget)
            if included is True:
                restricted.append(_Restricted(rule, None))
            elif included:
                restricted.append(_Restricted(rule, included))
        return tuple(restricted)

    def _solve_divided_pattern(self, actions: Glob, case: _Case) -> None:
        """Solve a pattern whose actions the rules treat differently, and name the gain as precisely as possible.

        If s3:* is granted and `Deny s3:Delete*` is removed, the gain is s3:Delete*, not a part of s3:*. So the pattern
        itself is recorded only if something is gained outside the narrower patterns that the rules name.
        """
        wanted = _clauses_of((*case.inside, *(case.boundary or ())))
        narrower = _narrower_patterns(ACTION, actions, wanted, _clauses_of(case.outside))
        if not any(_is_confined_to(rule, narrower) for rule in case.inside):
            boundary = case.boundary
            if boundary:
                boundary = tuple(rule for rule in boundary if not _is_confined_to(rule, narrower))
            limits = (Clause(ACTION, (actions,)), Clause(ACTION, tuple(narrower), negated=True))
            gain = self._solve_case([actions], _Case(case.inside, case.outside, boundary, limits))
            # Otherwise, a narrower pattern may be gained on further resources or for further principals.
            if gain and gain.names_all_of_its_grant:
                return
        for pattern in narrower:
            if pattern.tokens not in self._visited:
                self._visited.add(pattern.tokens)
                self._solve_pattern(pattern)

    def _solve_case(self, actions: list[Glob], case: _Case) -> Gain | None:
        """Add the actions to the gain of their case, and return that gain, if there is one."""
        if case not in self._gains:
            self._gains[case] = _CaseSolver(self._query, case, self._search).solve()
        gain = self._gains[case]
        if gain:
            gain.actions += actions
        return gain


class _CaseSolver:
    """Finds a request for one case, and then which of the grant's resources, principals and values contribute."""

    def __init__(self, query: Query, case: _Case, search: Search) -> None:
        self._query = query
        self._search = search
        self._required = [*case.action_limits, *_clauses_of(case.inside)]
        self._excluded = [rule.clauses() for rule in case.outside]
        # One of these must hold as well. Without a boundary there is just one, which asks for nothing.
        self._alternatives: list[Clauses] = [()]
        if case.boundary is not None:
            self._alternatives = [rule.clauses() for rule in case.boundary]
        # The clauses of all rules other than the grant, by whether the request is to match their rule.
        groups = (self._required, *self._alternatives)
        self._wanted = [clause for group in groups for clause in group if clause not in query.grant.clauses]
        self._unwanted = _clauses_of(case.outside)

    def solve(self) -> Gain | None:
        """Return the gain, as yet without actions. A case that cannot be decided is noted in the search."""
        try:
            request = self._find()
        except UndecidedError as error:
            self._search.undecided.append(str(error))
            return None
        if request is None:
            return None
        grant = self._query.grant
        resources = self._contributing_texts(_element_clause(grant, RESOURCE), request)
        principals = self._contributing_texts(_element_clause(grant, PRINCIPAL), request)
        condition_values = self._contributing_condition_values(request)
        in_part = bool(self._excluded) or any(self._alternatives)
        return Gain(self._query, request, resources, principals, condition_values, in_part)

    def _find(self, *extra: Clause) -> Request | None:
        """Return a request of this case that also passes the extra clauses, or None if there is none."""
        undecided = None
        for alternative in self._alternatives:
            try:
                if request := self._search.find([*self._required, *alternative, *extra], self._excluded):
                    return request
            except UndecidedError as error:
                undecided = error
        if undecided:
            raise undecided
        return None

    def _may_gain(self, *extra: Clause) -> bool:
        """Tell whether a gained request may pass the extra clauses. What cannot be decided counts as yes."""
        try:
            return self._find(*extra) is not None
        except UndecidedError:
            return True

    def _contributing_texts(self, clause: Clause, request: Request) -> tuple[str, ...]:
        """Return the values in one of the grant's lists through which something is gained.

        A resource or principal gives way to narrower patterns of other rules, if all its gain lies within those.
        """
        globs_by_text = _by_text(clause.globs)
        # A sole value must be the one that contributes, and with no other rule in play all of them do.
        all_contribute = len(globs_by_text) == 1 or not (self._wanted or self._unwanted)
        found: list[str] = []
        for text, globs in globs_by_text.items():
            self._search.budget.spend(1 + len(self._wanted) + len(self._unwanted))
            this_value = replace(clause, patterns=globs)
            narrower = {} if clause.key else _narrower_patterns(clause.part, globs[0], self._wanted, self._unwanted)
            if not narrower:
                if all_contribute or this_value.holds(request.get(clause.part, ())) or self._may_gain(this_value):
                    found.append(text)
            elif self._may_gain(this_value, Clause(clause.part, tuple(narrower), negated=True)):
                found.append(text)
            else:
                for narrower_text, patterns in _by_text(narrower).items():
                    if self._may_gain(Clause(clause.part, patterns)):
                        found.append(narrower_text)
        return tuple(dict.fromkeys(found or globs_by_text))

    def _contributing_condition_values(self, request: Request) -> dict[Clause, tuple[str, ...]]:
        """Return the contributing values of the grant's conditions that list alternatives."""
        lists = [clause for clause in self._query.grant.clauses if _lists_alternatives(clause)]
        values = {clause: self._contributing_texts(clause, request) for clause in lists if clause.globs}
        for clause in lists:
            if not clause.globs and (intervals := self._new_intervals(clause)):
                values[clause] = intervals
        return values

    def _new_intervals(self, clause: Clause) -> tuple[str, ...]:
        """Return the intervals of a list that no excluded rule has too, if the gain lies only in those.

        A list can have hundreds of networks, so the common ones are tried together and not one by one.
        """
        theirs = {pattern for other in self._unwanted if other.part == clause.part for pattern in other.patterns}
        common = tuple(pattern for pattern in clause.patterns if pattern in theirs)
        new = tuple(pattern.text for pattern in clause.patterns if pattern not in theirs)
        if common and new and not self._may_gain(replace(clause, patterns=common)):
            return new
        return ()


def _element_clause(grant: Rule, part: str) -> Clause:
    """Return the clause for the rule's Resource or Principal, or one for * if it lists none."""
    for clause in grant.clauses:
        if clause.part == part and not clause.negated:
            return clause
    return Clause(part, (ANY_TEXT,))


def _lists_alternatives(clause: Clause) -> bool:
    """Tell whether the clause is a condition with several values, each of which grants something by itself."""
    return bool(clause.key) and len(clause.patterns) > 1 and not (clause.negated or clause.if_missing)


def _clauses_of(rules: Iterable[_Restricted]) -> list[Clause]:
    return [clause for rule in rules for clause in rule.clauses()]


def _narrower_patterns(part: str, pattern: Glob, wanted: Clauses, unwanted: Clauses) -> dict[Glob, None]:
    """Return, as an ordered set, the patterns strictly within `pattern` to which other rules may confine a gain.

    They come from the lists that a request has to be in: a plain one that is to hold, or a negated one that is to fail.
    """
    confining = [clause for clause in wanted if not clause.negated] + [clause for clause in unwanted if clause.negated]
    globs = (glob for clause in confining if clause.part == part for glob in clause.globs)
    return dict.fromkeys(glob for glob in globs if pattern.covers(glob) and not glob.covers(pattern))


def _is_confined_to(rule: _Restricted, patterns: dict[Glob, None]) -> bool:
    """Tell whether the rule includes no actions but those of the patterns."""
    clause = rule.action_clause
    return clause is not None and not clause.negated and all(glob in patterns for glob in clause.globs)


def _by_text(globs: Iterable[Glob]) -> dict[str, tuple[Glob, ...]]:
    """Group patterns by the text that they come from. A role, for one, has a second pattern for its sessions."""
    groups: dict[str, tuple[Glob, ...]] = {}
    for glob in globs:
        groups[glob.text] = (*groups.get(glob.text, ()), glob)
    return groups
