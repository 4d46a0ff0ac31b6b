"""Check a change against a guard, which is a set of limits on what the change may grant.

Each limit becomes one or more searches for gains within a scope, and whatever they find is refused. For example,
`never: [iam:*]` looks for gained requests whose action matches iam:*. What cannot be decided is refused too.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace
from fnmatch import fnmatchcase
from itertools import chain
from typing import NamedTuple

from .._values.text import join_first
from .explain.entries import entries
from .explain.phrases import display_text, request_phrase, sentence
from .explain.private_values import without_private_values
from .explain.results import Access
from .language.document import Document, listed
from .language.statements import PolicyKind, statements
from .memo import memoized
from .model.budget import UndecidedError
from .model.change import NOBODY, PolicyChange, trust_change
from .model.clauses import PRINCIPAL
from .model.names import PolicyRef, Slot, Subject
from .model.rules import read_rules
from .solver.exposure import SERVICE_CALLERS, names_other_source_account, trusted_callers
from .solver.gains import find_gains
from .solver.queries import Permissions, Scope, read_sides

_MOST_SHOWN = 3


class Exemption(NamedTuple):
    """Spares some subjects from a guard, for a stated reason."""

    # A pattern with shell wildcards, such as "role break-glass" or "* in stack sandbox".
    subject: str
    reason: str


@dataclass(frozen=True)
class Guard:
    """The limits that one option or variable sets. They apply to what a change adds, not to existing access."""

    # Nothing may be gained.
    no_new_access: bool = False
    # Only what this policy allows may be gained.
    within: Document | None = None
    # These actions may not be gained.
    never: tuple[str, ...] = ()
    # Only callers from these accounts, and from the task's own, may gain anything.
    trusted_accounts: tuple[str, ...] | None = None
    exemptions: tuple[Exemption, ...] = ()
    # The option or variable that it comes from.
    name: str = "guard"

    def __str__(self) -> str:
        limits = []
        if self.no_new_access:
            limits.append("no_new_access")
        if self.within is not None:
            actions = (listed(one.get("Action", "*")) for one in statements(self.within) if one["Effect"] == "Allow")
            limits.append(f"within a policy that allows {join_first([*dict.fromkeys(chain(*actions))], _MOST_SHOWN)}")
        if self.never:
            limits.append(f"never {', '.join(self.never)}")
        if self.trusted_accounts is not None:
            limits.append(f"trusted_accounts {', '.join(self.trusted_accounts) or 'none'}")
        if self.exemptions:
            limits.append(f"exempts {', '.join(exemption.subject for exemption in self.exemptions)}")
        return f"{self.name}: {'; '.join(limits)}"

    @property
    def limits(self) -> list[str]:
        """The names of the limits that are set."""
        is_set = {
            "no_new_access": self.no_new_access,
            "within": self.within is not None,
            "never": bool(self.never),
            "trusted_accounts": self.trusted_accounts is not None,
        }
        return [limit for limit in is_set if is_set[limit]]

    def refusal(self, limit: str, reason: str) -> str:
        """Return the message with which one of its limits refuses a change."""
        return f"{self.name}.{limit} refuses the change: {reason}."

    def exemption_for(self, subject: Subject | str) -> Exemption | None:
        """Return the first exemption that spares the subject. Case is ignored, as IAM ignores it in names."""
        for exemption in self.exemptions:
            if fnmatchcase(str(subject).lower(), exemption.subject.lower()):
                return exemption
        return None


class _Check(NamedTuple):
    """The arguments of one search for gains. Whatever it finds is refused."""

    after: Permissions
    partial: bool
    scope: Scope


class Breach(NamedTuple):
    """Something that a change gains, or may gain, against one limit of a guard."""

    # The field of the guard, such as "never".
    limit: str
    # A sentence without its subject.
    text: str
    # One action that is gained. Empty if the change cannot be judged.
    action: str = ""


def refusals(guard: Guard, change: PolicyChange, own_account: str) -> list[str]:
    """Return a sentence for each thing that the guard refuses. With none, the change may go ahead."""
    if guard.exemption_for(change.subject):
        return []
    return [guard.refusal(one.limit, f"{change.subject} {one.text}") for one in breaches(guard, change, own_account)]


def breaches(guard: Guard, change: PolicyChange, own_account: str) -> list[Breach]:
    """Return what breaks the guard's limits, whether or not the subject is exempt."""
    return memoized(change, [astuple(guard), own_account], lambda: _breaches(guard, change, own_account))


def admits_outsiders(trust: Document, trusted_accounts: Iterable[str], own_account: str) -> bool:
    """Tell whether a trust policy lets in a caller whom `trusted_accounts` does not cover."""
    change = trust_change(NOBODY, None, trust)
    return bool(breaches(Guard(trusted_accounts=tuple(trusted_accounts)), change, own_account))


def _breaches(guard: Guard, change: PolicyChange, own_account: str) -> list[Breach]:
    limits = _applicable_limits(guard, change.kind)
    if not limits:
        return []
    try:
        before, after = read_sides(change)
        checks = {limit: _checks(limit, guard, change, after, own_account) for limit in limits}
    except UndecidedError as error:
        return [Breach(limits[0], _undecided_text(str(error)))]
    return [breach for limit in limits for breach in _breaches_of(limit, before, checks[limit], change)]


def _breaches_of(limit: str, before: Permissions, checks: list[_Check], change: PolicyChange) -> list[Breach]:
    """Describe the widest gains that the checks find, or else the first reason why they are undecided."""
    results = [find_gains(before, check.after, check.partial, check.scope) for check in checks]
    refused = entries((gain for findings in results for gain in findings.gains), change.kind)
    if shown := [without_private_values(one, change.private_values) for one in refused[:_MOST_SHOWN]]:
        return [Breach(limit, _refused_text(one, change.kind), one["example"]["action"]) for one in shown]
    for findings in results:
        if findings.undecided:
            return [Breach(limit, _undecided_text(findings.undecided))]
    return []


def _refused_text(entry: Access, kind: PolicyKind) -> str:
    """Describe a refused entry, with its example unless that would only repeat it."""
    verb, rest = sentence(entry, with_example=False)
    example = request_phrase(entry["example"], with_resource=kind != "trust")
    # The wide gap before the cause suits a list, but not an error message.
    text = f"{verb} {rest.replace('   (', ' (')}"
    if rest.startswith(example):
        return text
    return f"{text}. For example: {example}"


def _undecided_text(reason: str) -> str:
    return display_text(f"cannot be judged, since {reason}")


def _applicable_limits(guard: Guard, kind: PolicyKind) -> list[str]:
    """Return the names of the limits that are set and that apply to this kind of policy.

    A trust policy says who may become a role, not what anyone may do, so limits on actions leave it alone.
    """
    skipped = {"trust": ("within", "never"), "identity": ("trusted_accounts",), "resource": ()}[kind]
    return [limit for limit in guard.limits if limit not in skipped]


def _checks(limit: str, guard: Guard, change: PolicyChange, after: Permissions, own_account: str) -> list[_Check]:
    """Return the searches that together find all that breaks one limit."""
    if limit == "no_new_access":
        return [_Check(after, change.partial, Scope())]
    if limit == "never":
        banned = read_rules({"Statement": {"Effect": "Deny", "Action": list(guard.never)}})
        return [_Check(after, change.partial, Scope(inside=banned))]
    if limit == "within":
        return [_Check(after, change.partial, scope) for scope in _scopes_beyond(guard.within or {}, change.kind)]
    return _outsider_checks(after, [own_account, *(guard.trusted_accounts or ())])


def _scopes_beyond(within: Document, kind: PolicyKind) -> list[Scope]:
    """Return scopes for the requests that a policy does not allow: those outside its Allows, and those in each Deny."""
    rules = read_rules(within, PolicyRef(Slot.OTHER, "guard.within"))
    if kind == "identity":
        # A statement about principals says nothing about an identity policy.
        rules = tuple(rule for rule in rules if all(clause.part != PRINCIPAL for clause in rule.clauses))
    not_allowed = Scope(outside=tuple(rule for rule in rules if rule.allows))
    denied = [Scope(inside=(rule,)) for rule in rules if not rule.allows]
    return [not_allowed, *denied]


def _outsider_checks(after: Permissions, accounts: list[str]) -> list[_Check]:
    """Return the searches for gains of callers from other accounts than these.

    An AWS service counts as such a caller only in a statement that lets it act for another account.
    """
    trusted = tuple(trusted_callers(after, accounts))
    for_others = tuple(rule for rule in after.allows if names_other_source_account(rule, accounts))
    remaining = tuple(rule for rule in after.allows if rule not in for_others)
    # An outsider needs an Allow in this very policy, so the policies that are not given do not matter.
    return [
        _Check(replace(after, allows=for_others), partial=False, scope=Scope(outside=trusted)),
        _Check(replace(after, allows=remaining), partial=False, scope=Scope(outside=(*trusted, SERVICE_CALLERS))),
    ]
