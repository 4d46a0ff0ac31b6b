"""Turn statements into rules, which are the form that the solver works with.

A rule is an effect, a set of actions and some clauses. It applies to a request if the action is in the set and every
clause holds. Actions are kept apart from the clauses because a policy can list thousands of them.
"""

from __future__ import annotations

import copy
import functools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..._values.unknown import has_unknown, unknown_text
from ..language.actions import split_action
from ..language.document import Document, content_key, lower
from ..language.statements import statements
from .budget import Budget, UndecidedError
from .clauses import (
    ACTION,
    PRINCIPAL,
    RESOURCE,
    Clause,
    Request,
    Values,
    clauses_left,
    condition_clause,
    require_texts,
    single_value,
)
from .globs import ANY_TEXT, Glob, is_covered
from .names import THE_POLICY, PolicyRef
from .patterns import action_pattern, anonymous_serial, exact_principal_pattern, principal_patterns, text_pattern

FIELDS = ("Sid", "Effect", "Principal", "NotPrincipal", "Action", "NotAction", "Resource", "NotResource", "Condition")
PRINCIPAL_KINDS = ("AWS", "Service", "Federated", "CanonicalUser")
VERSIONS = ("2008-10-17", "2012-10-17")
# The service of an action pattern that is not confined to one, such as * or s*:Get*.
EVERY_SERVICE = ""


def service_of(action: Glob) -> str:
    """Return the one service whose actions the pattern can match, or else EVERY_SERVICE."""
    service, colon, _name = action.prefix.partition(":")
    return service if colon else EVERY_SERVICE


class Actions:
    """An Action element, or a NotAction if `negated`, with its patterns indexed by service."""

    def __init__(self, patterns: Iterable[Glob], negated: bool) -> None:
        self.patterns = tuple(patterns)
        self.negated = negated
        self.by_service: dict[str, list[Glob]] = {}
        self._literals: set[str] = set()
        self._wildcards_by_service: dict[str, list[Glob]] = {}
        for pattern in self.patterns:
            service = service_of(pattern)
            self.by_service.setdefault(service, []).append(pattern)
            if pattern.is_literal:
                self._literals.add(pattern.prefix)
            else:
                self._wildcards_by_service.setdefault(service, []).append(pattern)
        self.spans_services = negated or EVERY_SERVICE in self.by_service

    def restrict(self, actions: Glob, service: str, budget: Budget) -> bool | Clause:
        """Reduce the element to what it says about `actions`, a pattern whose service is `service`.

        Return True if it includes all those actions, False if it includes none, and otherwise a clause with the
        patterns that decide. For `["s3:Get*", "ec2:*"]`, s3:GetObject gives True, iam:* gives False, and s3:* gives a
        clause with s3:Get*.
        """
        if actions.is_literal and actions.prefix in self._literals:
            return not self.negated
        if service == EVERY_SERVICE:
            candidates = self.patterns
        else:
            index = self._wildcards_by_service if actions.is_literal else self.by_service
            candidates = (*index.get(service, ()), *index.get(EVERY_SERVICE, ()))
        overlapping = [pattern for pattern in candidates if pattern.may_overlap(actions)]
        budget.spend(len(candidates) // 4)
        if is_covered(actions, overlapping, budget):
            return not self.negated
        if actions.is_literal:
            # A pattern that does not cover a single action can still match it only through a symbol.
            overlapping = [pattern for pattern in overlapping if pattern.symbols]
        if not overlapping:
            return self.negated
        return Clause(ACTION, tuple(overlapping), self.negated)

    def may_include(self, action: str) -> bool | Clause:
        """Tell whether the element includes a lower-case action. If unknown values decide, return a clause."""
        literal = Glob(action, action)
        return self.restrict(literal, service_of(literal), Budget())

    def include(self, action: str) -> bool:
        """Tell whether the element includes a lower-case action, taking unknown values as their placeholder text."""
        answer = self.may_include(action)
        if isinstance(answer, bool):
            return answer
        return answer.substitute({}).holds((action,))


@dataclass(frozen=True, eq=False)
class Rule:
    """One statement of a policy."""

    # None for a rule that the analysis makes up.
    source: PolicyRef | None
    # True for an Allow, False for a Deny.
    allows: bool
    actions: Actions
    # The tests of the resource, the principal and the condition keys.
    clauses: tuple[Clause, ...]
    # The Condition as it is written, for explanations.
    condition: Document
    # Rules with the same identity are sure to mean the same.
    identity: str

    def applies(self, request: Request) -> bool:
        """Tell whether the statement matches the request, whatever its effect."""
        return self.actions.include(single_value(request, ACTION)) and not any(self.unmet_clauses(request))

    def unmet_clauses(self, request: Request) -> Iterator[Clause]:
        """Yield the clauses that the request fails. Policy variables take their values from the request."""
        variables = {key: values[0] for key, values in request.items() if len(values) == 1}
        for clause in self.clauses:
            if not clause.substitute(variables).holds(request.get(clause.part, ())):
                yield clause

    def given(self, values: Mapping[str, Values]) -> Rule | None:
        """Return what is left of the rule for requests with these values, or None if it applies to none of them."""
        if not any(values.keys() & clause.parts_read for clause in self.clauses):
            return self
        left = clauses_left(self.clauses, values.get)
        return (
            None if left is None else replace(self, clauses=left, identity=f"{self.identity}{sorted(values.items())}")
        )


ALLOW_ALL = Rule(
    source=None, allows=True, actions=Actions([ANY_TEXT], negated=False), clauses=(), condition={}, identity=""
)


class RuleIndex:
    """Some rules, indexed by the services that they can apply to."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self.rules = list(rules)
        self._everywhere: list[Rule] = []
        self._by_service: dict[str, list[Rule]] = {}
        for rule in self.rules:
            if rule.actions.spans_services:
                self._everywhere.append(rule)
            else:
                for service in rule.actions.by_service:
                    self._by_service.setdefault(service, []).append(rule)

    def relevant_services(self, services: list[str]) -> list[str]:
        """Return those of the services that some rule may apply to. EVERY_SERVICE is always kept."""
        if self._everywhere:
            return services
        return [service for service in services if service == EVERY_SERVICE or service in self._by_service]

    def for_service(self, service: str) -> list[Rule]:
        """Return the rules that may apply to an action of the service."""
        if service == EVERY_SERVICE:
            return self.rules
        return self._everywhere + self._by_service.get(service, [])


class _HashableDocument:
    """A document that can be the key of a cache."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.text = repr(document)

    def __hash__(self) -> int:
        return hash(self.text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _HashableDocument) and self.text == other.text


def read_rules(document: Document, source: PolicyRef = THE_POLICY) -> tuple[Rule, ...]:
    """Return a rule for each statement. Raise UndecidedError, naming the source, if the document is malformed."""
    hashable = _HashableDocument(document)
    if has_unknown(hashable.text):
        # An anonymous unknown value must be a new symbol each time, so it cannot come from the cache.
        return _read(document, source)
    return _cached_read(hashable, source)


@functools.lru_cache(maxsize=128)
def _cached_read(hashable: _HashableDocument, source: PolicyRef) -> tuple[Rule, ...]:
    return _read(hashable.document, source)


def _read(document: Document, source: PolicyRef) -> tuple[Rule, ...]:
    try:
        if unknown_fields := document.keys() - {"Version", "Id", "Statement"}:
            raise UndecidedError(f"{min(unknown_fields)} is not a field of a policy")
        version = document.get("Version", "2008-10-17")
        if version not in VERSIONS:
            raise UndecidedError(f"{version} is not a version of the policy language")
        has_variables = version == "2012-10-17"
        return tuple(_rule(statement, source, has_variables) for statement in statements(document))
    except UndecidedError as error:
        raise UndecidedError(f"in {source}, {error}") from None


def _rule(statement: Any, source: PolicyRef, has_variables: bool) -> Rule:
    if isinstance(statement, str) and has_unknown(statement):
        raise UndecidedError("some statements are not known yet")
    if not isinstance(statement, dict) or statement.get("Effect") not in ("Allow", "Deny"):
        raise UndecidedError("a statement has no Effect of Allow or Deny")
    if unknown_fields := statement.keys() - FIELDS:
        raise UndecidedError(f"{min(unknown_fields)} is not a field of a statement")
    if (ACTION in statement) == ("NotAction" in statement):
        raise UndecidedError("a statement needs either Action or NotAction")
    written = require_texts(statement.get(ACTION, statement.get("NotAction")), ACTION)
    actions = Actions(map(action_pattern, written), negated="NotAction" in statement)
    condition = copy.deepcopy(statement.get("Condition", {}))
    if not isinstance(condition, dict) or not all(isinstance(keys, dict) for keys in condition.values()):
        raise UndecidedError("a Condition is not a mapping of operators to keys")
    clauses = [*_resource_clauses(statement, has_variables), *_principal_clauses(statement)]
    if "kms" in actions.by_service and PRINCIPAL in statement and not {RESOURCE, "NotResource"} & statement.keys():
        # KMS accepts a statement without a Resource, but it may have no effect. So its resource is an unknown value.
        clauses.append(Clause(RESOURCE, (Glob("*", text_pattern(unknown_text("key"), "exact").tokens),)))
    for name, keys in condition.items():
        clauses += (condition_clause(name, key, values, has_variables) for key, values in keys.items())
    # The Sid has no bearing on what a statement means. The policy's version has, since it turns variables on.
    content = content_key([{key: value for key, value in statement.items() if key != "Sid"}, has_variables])
    identity = f"{content}{anonymous_serial(content)}"
    return Rule(source, statement["Effect"] == "Allow", actions, tuple(clauses), condition, identity)


def _resource_clauses(statement: Document, has_variables: bool) -> Iterator[Clause]:
    """Yield the clauses for Resource and NotResource. A Resource of * needs none."""
    for field, negated in ((RESOURCE, False), ("NotResource", True)):
        if field not in statement:
            continue
        names = require_texts(statement[field], field)
        if negated or "*" not in names:
            globs = tuple(text_pattern(name, "wildcards", has_variables, "resource") for name in names)
            yield Clause(RESOURCE, globs, negated)


def _principal_clauses(statement: Document) -> Iterator[Clause]:
    """Yield the clauses for Principal and NotPrincipal."""
    for field, negated in ((PRINCIPAL, False), ("NotPrincipal", True)):
        if field not in statement:
            continue
        by_kind = statement[field] if isinstance(statement[field], dict) else {"AWS": statement[field]}
        globs: list[Glob] = []
        for kind, names in by_kind.items():
            for name in require_texts(names, field):
                if negated and statement["Effect"] == "Deny":
                    # The NotPrincipal of a Deny spares only the very caller that it names.
                    globs.append(exact_principal_pattern(kind, name))
                else:
                    globs += principal_patterns(kind, name)
        yield Clause(PRINCIPAL, tuple(globs), negated)


def request_of(action: str, resource: str, principal: str, context: Request) -> Request:
    """Return a request in the form that rules test, with its action and condition keys in lower case."""
    keys = {lower(key): values for key, values in context.items()}
    return {**keys, ACTION: (lower(action),), RESOURCE: (resource,), PRINCIPAL: (principal,)}


def requested_service(request: Request) -> str:
    """Return the service of the request's action."""
    return split_action(single_value(request, ACTION)).service
