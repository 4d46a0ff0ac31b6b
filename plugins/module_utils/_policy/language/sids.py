"""A task that owns only some statements of a policy, which it knows by their Sids."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from ..._values.errors import TaskError
from .document import Document
from .statements import statements

# By Sid, a statement as a policy of its own. None stands for one that is to be absent.
Statements = Mapping[str, "Document | None"]

_WITH_VARIABLES = "2012-10-17"


def sids_of(document: Document) -> list[str]:
    """Return the Sids of a task's statements. Fail unless each has one of its own."""
    sids = [statement.get("Sid") if isinstance(statement, dict) else None for statement in statements(document)]
    for index, sid in enumerate(sids or [None]):
        if not (sid and isinstance(sid, str)):
            raise TaskError(f"policy: Statement[{index}] has no Sid. With purge_statements: false, each needs one.")
    for sid, count in Counter(sids).items():
        if count > 1:
            raise TaskError(
                f"policy has the Sid {sid} {count} times. With purge_statements: false, each needs its own."
            )
    return list(map(str, sids))


def by_sid(document: Document, sids: Collection[str]) -> Statements:
    """Return the statements with these Sids. Should a stored policy have several with one Sid, they stay together."""
    found = {sid: [one for one in statements(document) if one.get("Sid") == sid] for sid in sids}
    return {sid: as_policy(own, document) if own else None for sid, own in found.items()}


def with_statements(document: Document, changes: Statements) -> Document:
    """Return a policy with these statements in place of its own, or added at its end. It may become empty."""
    pending = {sid: statements(policy or {}) for sid, policy in changes.items()}
    merged = []
    for statement in statements(document):
        sid = statement.get("Sid")
        merged += pending.pop(sid, []) if sid in changes else [statement]
    merged += [statement for own in pending.values() for statement in own]
    if not merged:
        return {}
    return {**document, "Version": _version_for(document, changes), "Statement": merged}


def as_policy(own: list[Any], document: Document) -> Document:
    """Wrap statements in a policy. A policy's version matters to a statement only if that has a variable."""
    has_literal_variable = _has_variable(own) and document.get("Version") != _WITH_VARIABLES
    return {"Statement": own} if has_literal_variable else {"Version": _WITH_VARIABLES, "Statement": own}


def _version_for(document: Document, changes: Statements) -> str:
    """Return the version under which every statement means what its owner wrote."""
    others = [statement for statement in statements(document) if statement.get("Sid") not in changes]
    sides = [as_policy(others, document), *filter(None, changes.values())]
    needed = {side.get("Version", "2008-10-17") for side in sides if _has_variable(side)}
    if len(needed) > 1:
        raise TaskError(
            "policy has another Version than the stored policy, and both have a ${variable}, which means something "
            "else under each. Give both the same Version."
        )
    return str(next(iter(needed), document.get("Version", _WITH_VARIABLES)))


def _has_variable(node: Any) -> bool:
    return "${" in str(node)
