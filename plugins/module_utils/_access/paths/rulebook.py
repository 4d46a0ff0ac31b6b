"""The rules of an account's documents. Many principals share a document, which is then read and compared only once."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from ..._engine.secrets.conditions import without_shared_secrets
from ..._policy.language.actions import split_action
from ..._policy.language.document import Document
from ..._policy.model.budget import Budget, ExhaustedError, UndecidedError
from ..._policy.model.change import Policies
from ..._policy.model.doubt import parsable
from ..._policy.model.globs import Glob
from ..._policy.model.names import BOUNDARY, PolicyRef
from ..._policy.model.patterns import action_pattern
from ..._policy.model.rules import Rule, read_rules, service_of
from ..._policy.solver.administrators import is_administrator
from ..._policy.solver.gains import find_gains
from ..._policy.solver.queries import Permissions
from ..._values.trees import map_texts
from ..._values.unknown import has_unknown, replace_unknowns, show_unknown_names, unknowns_in
from .catalogue import EDIT_ACTIONS, STEP_ACTIONS

# Tests are counted, not timed, so a verdict is the same on every machine.
MOST_TESTS = 1_000_000

_STEP_ACTIONS_BY_SERVICE = {
    service: [action for action in STEP_ACTIONS if split_action(action).service == service]
    for service in {split_action(action).service for action in STEP_ACTIONS}
}


def step_actions_in(allows: Iterable[Rule]) -> frozenset[str]:
    """Return the actions of the catalogue that these Allows may include."""
    found: set[str] = set()
    for rule in allows:
        services = _STEP_ACTIONS_BY_SERVICE if rule.actions.spans_services else rule.actions.by_service
        candidates = (action for service in services for action in _STEP_ACTIONS_BY_SERVICE.get(service, ()))
        found.update(action for action in candidates if rule.actions.may_include(action.lower()))
    return frozenset(found)


class PolicyRules:
    """The rules of one document."""

    def __init__(self, rules: Sequence[Rule], is_in_doubt: bool = False) -> None:
        # Whether some of its statements could not be parsed.
        self.is_in_doubt = is_in_doubt
        self.allows = tuple(rule for rule in rules if rule.allows)
        self.denies = tuple(rule for rule in rules if not rule.allows)
        self._by_action: dict[str, Permissions] = {}

    @cached_property
    def step_actions(self) -> frozenset[str]:
        return step_actions_in(self.allows)

    def for_action(self, action: str) -> Permissions:
        """Return the rules that include the action. Where unknown text decides that, an Allow does and a Deny not.

        For a pattern, a rule that includes only some of its actions gets a clause with those.
        """
        if action not in self._by_action:
            pattern = action_pattern(action)
            if pattern.is_literal:
                allows = tuple(rule for rule in self.allows if rule.actions.may_include(pattern.prefix))
                denies = tuple(rule for rule in self.denies if rule.actions.may_include(pattern.prefix) is True)
            else:
                allows, denies = (tuple(_restricted(rules, pattern)) for rules in (self.allows, self.denies))
            self._by_action[action] = Permissions(allows, denies)
        return self._by_action[action]


def _restricted(rules: Iterable[Rule], actions: Glob) -> Iterator[Rule]:
    for rule in rules:
        included = rule.actions.restrict(actions, service_of(actions), Budget())
        if included:
            yield rule if included is True else replace(rule, clauses=(included, *rule.clauses))


class HeldRules(NamedTuple):
    """The rules of all of a principal's policies."""

    policies: tuple[PolicyRules, ...]
    boundary: PolicyRules | None = None

    def step_actions(self) -> frozenset[str]:
        """Return the actions of the catalogue that these may allow on some resource. They allow none of the others."""
        allowed = frozenset[str]().union(*(policy.step_actions for policy in self.policies))
        return allowed if self.boundary is None else allowed & self.boundary.step_actions

    def permissions(self, action: str = "") -> Permissions:
        """Return all the rules, or only those for one action."""

        def chosen(policy: PolicyRules) -> Permissions | PolicyRules:
            return policy.for_action(action) if action else policy

        own = list(map(chosen, self.policies))
        allows = tuple(rule for policy in own for rule in policy.allows)
        denies = tuple(rule for policy in own for rule in policy.denies)
        if self.boundary is None:
            return Permissions(allows, denies)
        return Permissions(allows, denies + chosen(self.boundary).denies, chosen(self.boundary).allows)


def generated_names(names: Iterable[str]) -> frozenset[str]:
    """Return those among the names of principals and policies that a stack has yet to generate."""
    placeholders = (unknown.text for name in names for unknown in unknowns_in(name))
    return frozenset(show_unknown_names(one)[1:-1] for one in placeholders if one.endswith(">"))


class Rulebook:
    """Reads documents, and counts the work of one analysis at a time."""

    def __init__(self, generated: frozenset[str] = frozenset()) -> None:
        """`generated` is what `generated_names` gives for the account."""
        self._generated = generated
        # Each entry keeps its document alive, so that no other gets the same id.
        self._rules: dict[tuple[int, PolicyRef], tuple[Document, PolicyRules]] = {}
        self._administrators: dict[HeldRules, bool] = {}
        self._gains: dict[tuple[HeldRules, HeldRules], bool] = {}
        self._tests_left = MOST_TESTS

    def start_analysis(self) -> None:
        self._tests_left = MOST_TESTS

    def allow_for_another_account(self) -> None:
        self._tests_left += MOST_TESTS

    def spend(self) -> None:
        """Count one test of a step. Raise ExhaustedError if there have been too many."""
        self._tests_left -= 1
        if self._tests_left < 0:
            raise ExhaustedError(f"the account has more than {MOST_TESTS:,} steps to test")

    def rules_of(self, document: Document, ref: PolicyRef) -> PolicyRules:
        """Return a document's rules, with one in doubt for each statement that cannot be parsed."""
        key = id(document), ref
        if key not in self._rules:
            # To change an external id lets in nobody new.
            plain = without_shared_secrets(self.with_stand_ins(document))
            try:
                rules = PolicyRules(read_rules(plain, ref))
            except UndecidedError:
                rules = PolicyRules(read_rules(parsable(plain), ref), is_in_doubt=True)
            self._rules[key] = document, rules
        return self._rules[key][1]

    def held_rules(self, policies: Policies) -> HeldRules:
        own = tuple(self.rules_of(document, ref) for ref, document in policies.documents.items())
        return HeldRules(own, None if policies.boundary is None else self.rules_of(policies.boundary, BOUNDARY))

    def is_administrator(self, held: HeldRules) -> bool:
        if held not in self._administrators:
            # The first test spares nearly all principals the solver.
            may_be = held.step_actions() >= EDIT_ACTIONS
            self._administrators[held] = may_be and is_administrator(held.permissions())
        return self._administrators[held]

    def allows_more(self, held: HeldRules, than: HeldRules) -> bool:
        """Tell whether one set of policies may allow a request that the other does not."""
        if (held, than) not in self._gains:
            findings = find_gains(than.permissions(), held.permissions(), partial=False)
            self._gains[held, than] = bool(findings.gains or findings.undecided)
        return self._gains[held, than]

    def with_stand_ins(self, value: Document) -> Document:
        return map_texts(value, self.stand_in) if self._generated and has_unknown(value) else value

    def stand_in(self, text: str) -> str:
        """Put plain text in place of each name that a stack has yet to generate.

        Other unknown text may be anything, but such a name is that of one principal and of no other.
        """
        return replace_unknowns(text, lambda unknown: self._plain_name(unknown.text))

    def _plain_name(self, placeholder: str) -> str:
        # Each template that a name passes through puts its own stack's name before it.
        parts = show_unknown_names(placeholder)[1:-1].split(".")
        for start in range(len(parts)):
            if ".".join(parts[start:]) in self._generated:
                # CloudFormation starts the name with the stack and the logical id, which a pattern may match.
                region, *stack_and_id = parts[start:]
                return "-".join([*stack_and_id, f"<{region}>"])
        return placeholder
