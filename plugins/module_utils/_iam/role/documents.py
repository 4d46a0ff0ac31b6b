"""Reading the policies that a role gains or loses, where a safe order of its writes depends on what they hold.

A caller who may not read them still gets through, in an order that is safe for policies without a Deny.
"""

from __future__ import annotations

from ..._account.conventions import NO_SUCH_ENTITY
from ..._account.roles.read import Role
from ..._aws.client import Aws
from ..._engine.context import TaskAws
from ..._engine.model.view import same
from ..._policy.language.document import Document
from ..._policy.language.statements import has_deny
from ..._policy.options import parse_stored_policy
from ..reader import IamReader
from .calls import BRIDGE
from .plan import RoleState, blank_role, plan_role, stripped_role, wanted_role
from .policy_order import order_may_matter, policy_edits, swaps_boundary
from .spec import RoleSpec


def with_documents(aws: TaskAws, state: RoleState, spec: RoleSpec, iam: IamReader) -> RoleState:
    """Add to the state the policy documents on which the order of the writes depends.

    The reads count as required permissions only if they change the plan.
    """
    role = state.role or blank_role(spec)
    wanted = wanted_role(role, state, spec) if spec.present else stripped_role(role)
    # The plan to delete a role must not depend on whether its inline documents happen to have been read.
    edits = policy_edits(role if spec.present else role.without_inline_documents(), wanted, {})
    if not edits:
        return state
    changes_trust = state.role is not None and not same(role.trust, wanted.trust)
    keeps_own_policy = any(map(iam.desired.own_policy, {*role.attached} & {*wanted.attached}))
    allows_matter = (swaps_boundary(role, wanted) and len(edits) > 1) or changes_trust or keeps_own_policy
    if not (allows_matter or order_may_matter(edits) or state.attachment_quota):
        return state

    reader = aws.with_own_permissions()
    documents = _managed_documents(reader, role, wanted, iam)
    if BRIDGE in role.tags:
        bridge = _inline_document(reader, role, BRIDGE)
        if bridge:
            documents[BRIDGE] = bridge
    informed = state._replace(documents=documents)
    if state.role:
        role = _with_inline_documents(reader, role)
        informed = informed._replace(role=role)
    found = [*documents.values(), *(role.inline or {}).values(), *(wanted.inline or {}).values()]
    if not allows_matter and not any(has_deny(document or {}) for document in found):
        # Any order is safe, so it is the same one whoever the caller is.
        unread = {arn: None for arn, document in documents.items() if document is None}
        return state._replace(documents=dict(unread), any_order_is_safe=not unread and all(found))
    if plan_role(informed, spec).calls != plan_role(state, spec).calls:
        for action, uses in reader.permissions.items():
            for params in uses:
                aws.need(action, params)
    return informed


def _managed_documents(aws: TaskAws, role: Role, wanted: Role, iam: IamReader) -> dict[str, Document | None]:
    """Read the managed policies that the role loses as they are, and those that it gains as the task leaves them."""
    removed = {*role.attached} - {*wanted.attached}
    added = {*wanted.attached} - {*role.attached}
    if swaps_boundary(role, wanted):
        removed.add(role.boundary)
        added.add(wanted.boundary)

    def read(arn: str) -> Document | None:
        return iam.planned_document(aws, arn) if arn in added else iam.policies.document(aws, arn)

    return aws.for_each(read, dict.fromkeys([*sorted(removed), *sorted(added)]))


def _with_inline_documents(aws: Aws, role: Role) -> Role:
    """Fill in the documents of a role that is to be deleted, of which only the names have been read."""
    if role.inline is None:
        return role
    inline = {name: document or _inline_document(aws, role, name) for name, document in role.inline.items()}
    return role._replace(inline=inline)


def _inline_document(aws: Aws, role: Role, name: str) -> Document:
    """Return the document, which is empty if it cannot be read."""
    with aws.unless_denied():
        if reply := aws.find("iam:GetRolePolicy", NO_SUCH_ENTITY, RoleName=role.name, PolicyName=name):
            return parse_stored_policy(reply["PolicyDocument"])
    return {}
