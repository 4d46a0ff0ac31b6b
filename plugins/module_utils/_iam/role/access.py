"""All the policies that decide what a role may do, those that the task leaves alone included."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ..._aws.api import Aws
from ..._aws.shapes import last_segment
from ..._converge.freshness import is_stale, read_fresh
from ..._converge.patience import while_lagging
from ..._converge.plan import Key
from ..._converge.view import differences
from ..._policy.change import Policies, PolicyChange
from ...policy import Document, equivalent
from ..roster import Roster
from ..rules import NOT_VISIBLE_YET
from .read import Role, read_inline_policies, read_profile, read_role


def role_changes(
    aws: Aws, title: str, before: Role | None, after: Role | None, roster: Roster
) -> Iterator[PolicyChange]:
    if _grants_differ(before, after):
        inline = _inline_policies(aws, before) if before else {}
        old = _grants(aws, before, inline, roster, planned=False)
        new = _grants(
            aws, after, inline if after is None or after.inline is None else after.inline, roster, planned=True
        )
        yield PolicyChange(title, "identity", old, new)
    trusts = [{"the trust policy": role.trust} if role and not role.trusts_nobody else {} for role in (before, after)]
    if not (before and after and equivalent(before.trust, after.trust)):
        yield PolicyChange(title, "trust", Policies(trusts[0]), Policies(trusts[1]))


def profile_change(aws: Aws, title: str, before: str, after: str) -> PolicyChange:
    """An instance may do what the role in its instance profile may."""
    roster = Roster()

    def through(name: str) -> Policies:
        if not name:
            return Policies({})
        with aws.unless_denied():
            if profile := read_profile(aws, name):
                role = read_role(aws, profile.role) if profile.role else None
                return _grants(aws, role, _inline_policies(aws, role) if role else {}, roster, planned=False)
        return Policies({}, unread=(f"instance profile {name} does not exist yet, or this caller may not read it",))

    return PolicyChange(title, "identity", through(before), through(after))


def _grants(
    aws: Aws, role: Role | None, inline: Mapping[str, Document] | None, roster: Roster, planned: bool
) -> Policies:
    """With `planned`, a policy that the same task changes counts as it will be."""
    if role is None:
        return Policies({})
    unread = [] if inline is not None else [f"this caller may not read the inline policies of role {role.name}"]

    def managed(arn: str) -> Document | None:
        own = roster.own_policy(arn) if planned else None
        document = own.document if own and own.document and own.make_default else roster.catalogue.document(aws, arn)
        if document is None:
            unread.append(f"policy {last_segment(arn)} does not exist yet, or this caller may not read it")
        return document

    documents = {f"inline policy {name}": document for name, document in (inline or {}).items()}
    names = [last_segment(arn) for arn in role.attached]
    for name, arn in zip(names, role.attached, strict=True):
        if document := managed(arn):
            documents[f"managed policy {name if names.count(name) == 1 else arn}"] = document
    return Policies(documents, managed(role.boundary) if role.boundary else None, tuple(unread))


def _grants_differ(before: Role | None, after: Role | None) -> bool:
    old, new = (
        {"attached": dict.fromkeys((*role.attached, f"within {role.boundary}"), True), "inline": role.inline or {}}
        if role and (role.attached or role.inline != {})
        else {}
        for role in (before, after)
    )
    return any(differences(old, new))


def _inline_policies(aws: Aws, role: Role) -> Mapping[str, Document] | None:
    if role.inline is not None and all(role.inline.values()):
        return role.inline

    def stale(inline: Mapping[str, Document]) -> bool:
        return is_stale(aws, Key("role", role.name.lower()), lambda: {"inline policy": inline})

    with aws.unless_denied():
        aws.need("iam:GetRolePolicy", {"RoleName": role.name})
        return read_fresh(
            aws, lambda: while_lagging(aws, lambda: read_inline_policies(aws, role.name), [NOT_VISIBLE_YET]), stale
        )
    return None
