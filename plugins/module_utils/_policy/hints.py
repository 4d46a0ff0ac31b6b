"""Warn about what AWS would accept in a document, but is probably not meant: unknown actions and public access."""

from __future__ import annotations

import difflib
import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from .explain import known_actions
from .explain.entries import entries
from .explain.phrases import display_text, request_phrase
from .language.actions import split_action
from .language.document import Document, listed
from .language.providers import GITHUB, shared_provider
from .language.statements import PolicyKind, statements
from .model.budget import UndecidedError
from .model.change import Policies
from .model.globs import Glob
from .model.patterns import action_pattern
from .model.rules import Rule, service_of
from .solver.exposure import named_callers
from .solver.gains import find_gains
from .solver.queries import Permissions, Scope, read_permissions

_MOST_UNKNOWN_ACTIONS = 10
# The search for a similar name is slow on long text.
_LONGEST_COMPARED = 80


def hints(document: Document, kind: PolicyKind) -> list[str]:
    """Return the warnings for a document. One that cannot be modelled gets none."""
    try:
        permissions = read_permissions(Policies.unnamed([document]))
    except UndecidedError:
        return []
    found = list(unknown_action_hints(actions_in(document)))
    if kind != "identity" and (hint := _public_access_hint(permissions, kind)):
        found.append(hint)
    return [display_text(hint) for hint in dict.fromkeys(found)]


def is_public(document: Document) -> bool:
    """Tell whether a resource policy is sure to allow something to anyone."""
    try:
        return _public_access_hint(read_permissions(Policies.unnamed([document])), "resource") is not None
    except UndecidedError:
        return False


def actions_in(document: Document) -> list[str]:
    """Return the patterns in all of a document's Action and NotAction elements."""
    elements = (statement.get("Action", statement.get("NotAction")) for statement in statements(document))
    return [str(pattern) for element in elements for pattern in listed(element)]


def unknown_action_hints(written: Sequence[str]) -> Iterator[str]:
    """Name each pattern that matches none of AWS's actions, with the nearest one that AWS has."""
    if not written or not known_actions.services():
        return
    unknown = [name for name in dict.fromkeys(written) if _matches_no_action(name)]
    for name in unknown[:_MOST_UNKNOWN_ACTIONS]:
        hint = f"{name} matches no known action."
        if nearest := _nearest_action(action_pattern(name)):
            hint += f" The nearest is {nearest}."
        yield hint
    if len(unknown) > _MOST_UNKNOWN_ACTIONS:
        yield f"{len(unknown) - _MOST_UNKNOWN_ACTIONS} more actions are not known."


@functools.lru_cache(maxsize=4096)
def _matches_no_action(name: str) -> bool:
    """Tell whether a pattern for one service matches none of its actions."""
    pattern = action_pattern(name)
    service = service_of(pattern)
    if not service or pattern.symbols:
        return False
    return not any(map(pattern.matches, known_actions.actions_of(service)))


def _nearest_action(pattern: Glob) -> str | None:
    """Return the known action that is spelt most like the pattern, in its service or in one with a similar name."""
    written = split_action(pattern.prefix)
    services = [written.service]
    if written.service not in known_actions.services():
        all_services = sorted(known_actions.services())
        services = difflib.get_close_matches(written.service[:_LONGEST_COMPARED], all_services, n=8, cutoff=0.5)
    # The most similar service comes last, so that it wins where two have an action of the same name.
    by_name = {}
    for service in reversed(services):
        for action, spelling in known_actions.actions_of(service).items():
            by_name[split_action(action).name] = spelling
    nearest = difflib.get_close_matches(written.name[:_LONGEST_COMPARED], by_name, n=1, cutoff=0.7)
    return by_name[nearest[0]] if nearest else None


def _public_access_hint(permissions: Permissions, kind: PolicyKind) -> str | None:
    """Warn if the policy allows something to a caller whom it does not single out in any way."""
    # A warning about a value that is not known yet would be a guess.
    certain = replace(permissions, allows=tuple(rule for rule in permissions.allows if not _has_unknown_value(rule)))
    public = Scope(outside=tuple(named_callers(permissions)))
    found = entries(find_gains(Permissions(), certain, partial=False, scope=public).gains, kind)
    if not found:
        return None
    widest = found[0]
    example = request_phrase(widest["example"], with_resource=False)
    for principal in widest["principals"]:
        if provider := shared_provider(principal):
            customer = "repository" if provider is GITHUB else "customer"
            return f"any {provider.name} {customer} can assume this role, not only yours. For example: {example}."
    what = "assume this role" if kind == "trust" else "use this resource"
    return f"anyone can {what}, from any AWS account. For example: {example}."


def _has_unknown_value(rule: Rule) -> bool:
    return any(not symbol.is_variable for clause in rule.clauses for symbol in clause.symbols)
