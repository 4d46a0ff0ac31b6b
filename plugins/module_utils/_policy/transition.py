"""Check and build the intermediate states between an old and a new set of policies.

An update takes several writes, and no state in between should allow more than the old or the new policies do. Each
answer errs on the safe side: what the solver cannot decide does not count as within a limit.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Iterator
from typing import Any

from .._values.unknown import with_name
from .language.document import Document, listed
from .language.statements import statements
from .memo import memoized
from .model.budget import UndecidedError
from .model.change import NOBODY, Policies, PolicyChange
from .solver.gains import find_gains
from .solver.queries import Permissions, Scope, read_permissions

_VERSION = "2012-10-17"

Statement = dict[str, Any]


def is_within(policies: Policies, limit: Policies) -> bool:
    """Tell whether `limit` allows every request that `policies` allow."""
    return is_within_either(policies, limit, Policies({}))


def is_within_either(policies: Policies, first: Policies, second: Policies) -> bool:
    """Tell whether each request that `policies` allow is allowed by `first` or by `second`."""

    def decide() -> bool:
        try:
            checked = read_permissions(_with_named_unknowns(policies))
            first_limit = read_permissions(_with_named_unknowns(first))
            second_limit = read_permissions(_with_named_unknowns(second))
        except UndecidedError:
            return False
        # Look for a request that is a gain over the first limit, among those that the second refuses.
        for scope in _refused_by(second_limit):
            findings = find_gains(first_limit, checked, partial=False, scope=scope)
            if findings.gains or findings.undecided:
                return False
        return True

    parameters = ["within either", list(second.documents.values()), second.boundary]
    return memoized(PolicyChange(NOBODY, "identity", first, policies), parameters, decide)


def common_part(old: Document, new: Document) -> Document:
    """Return a policy with the Denys of both, that allows only what both allow. It may have no statement."""
    old_allows, new_allows = _with_effect("Allow", old), _with_effect("Allow", new)
    kept = [part for statement in old_allows for part in _parts_within(statement, new_allows)]
    for statement in new_allows:
        kept += [part for part in _parts_within(statement, old_allows) if not _is_covered(part, kept)]
    return policy_of([*kept, *_with_effect("Deny", old), *_with_effect("Deny", new)])


def denials_of(documents: Iterable[Document]) -> Document:
    """Return one policy with all of the documents' Denys."""
    return policy_of(statement for document in documents for statement in _with_effect("Deny", document))


def policy_of(parts: Iterable[Statement]) -> Document:
    """Put statements of several policies into one. Their Sids could clash, and so are left out."""
    distinct: list[Statement] = []
    for statement in parts:
        without_sid = {field: value for field, value in statement.items() if field != "Sid"}
        if without_sid not in distinct:
            distinct.append(without_sid)
    return {"Version": _VERSION, "Statement": distinct}


def _refused_by(permissions: Permissions) -> Iterator[Scope]:
    """Yield scopes that together hold all the requests which the permissions do not allow."""
    yield Scope(outside=permissions.allows)
    for deny in permissions.denies:
        yield Scope(inside=(deny,))
    if permissions.boundary is not None:
        yield Scope(outside=permissions.boundary)


def _with_named_unknowns(policies: Policies) -> Policies:
    """Name each anonymous unknown value after its document, so that such a document still equals itself."""

    def named(document: Document) -> Document:
        text = json.dumps(document)
        renamed: Document = json.loads(with_name(text, hashlib.sha256(text.encode()).hexdigest()[:16]))
        return renamed

    boundary = None if policies.boundary is None else named(policies.boundary)
    return Policies.unnamed(map(named, policies.documents.values()), boundary)


def _with_effect(effect: str, document: Document) -> list[Statement]:
    return [statement for statement in statements(document) if statement.get("Effect") == effect]


def _is_covered(statement: Statement, allows: list[Statement]) -> bool:
    """Tell whether the statements of `allows` together allow all that this one does."""
    return is_within(Policies.unnamed([policy_of([statement])]), Policies.unnamed([policy_of(allows)]))


def _parts_within(statement: Statement, allows: list[Statement]) -> list[Statement]:
    """Cut a statement down to the actions and the resources or principals for which `allows` cover it."""
    if _is_covered(statement, allows):
        return [statement]
    if "Action" not in statement:
        return []
    parts = []
    for part in _by_target(statement):
        actions = [action for action in listed(part["Action"]) if _is_covered({**part, "Action": action}, allows)]
        if actions:
            parts.append({**part, "Action": actions})
    return parts


def _by_target(statement: Statement) -> list[Statement]:
    """Split a statement into one for each of its principals or resources."""
    principal = statement.get("Principal")
    if isinstance(principal, dict):
        return [{**statement, "Principal": {kind: name}} for kind, names in principal.items() for name in listed(names)]
    if "Resource" in statement:
        return [{**statement, "Resource": resource} for resource in listed(statement["Resource"])]
    return [statement]
