"""Reading what the plan for a holder's policies depends on, beside the holder itself.

That is the ARNs behind the task's names, the quota, and the documents on which a safe order of the writes depends. A
caller who may not read the documents still gets through, in an order that is safe for policies without a Deny.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

from .._account.conventions import NO_SUCH_ENTITY, group_in, group_reference, is_aws_managed
from .._account.relations import ITS_UNREAD
from .._account.users.read import UserOrGroup
from .._aws.client import Aws
from .._engine.context import TaskAws
from .._engine.model.plan import Call, NoSafeOrderError
from .._engine.reads.effects import net_effect_at
from .._kinds.iam import GROUP
from .._policy.language.document import Document
from .._policy.language.statements import has_deny, statements
from .._policy.options import parse_stored_policy
from .._values.errors import TaskError
from .identity.holder import (
    BRIDGE,
    DEFAULT_ATTACHMENT_QUOTA,
    H,
    Holder,
    entity_of,
    is_marked_with_bridge,
    replacing,
    without_inline_documents,
)
from .identity.plan import Lookups, with_wanted_policies
from .identity.spec import HolderSpec
from .order.policies import order_may_matter, policy_edits, swaps_boundary
from .reader import IamReader


def look_up_policies(aws: TaskAws, iam: IamReader, holder: H, spec: HolderSpec) -> Lookups:
    """Resolve the task's managed policies and boundary, and add the quota if it forces a detach before an attach."""
    if not spec.present:
        return Lookups()
    return _with_attachment_quota(aws, iam, holder, _resolve_policies(aws, iam, holder, spec), spec)


def with_documents(
    aws: TaskAws,
    iam: IamReader,
    spec: HolderSpec,
    sides: tuple[H, H],
    lookups: Lookups,
    calls_for: Callable[[H, Lookups], Sequence[Call]],
    orders_other_writes: bool = False,
) -> tuple[H, Lookups]:
    """Return the holder and the lookups with the documents on which the order of the writes depends.

    `sides` are the holder as it is and as it is wanted. With `orders_other_writes`, even a single edit is read. The
    reads count as required permissions only if they change what `calls_for` plans.
    """
    holder, wanted = sides
    # The plan to delete a holder must not depend on whether its inline documents happen to have been read.
    edits = policy_edits(holder if spec.present else without_inline_documents(holder), wanted, {})
    if not edits:
        return holder, lookups
    keeps_own_policy = any(map(iam.desired.own_policy, {*holder.attached} & {*wanted.attached}))
    keeps_own_policy |= bool(holder.groups and iam.desired.policies)
    allows_matter = (swaps_boundary(holder, wanted) and len(edits) > 1) or orders_other_writes or keeps_own_policy
    if not (allows_matter or order_may_matter(edits) or lookups.attachment_quota):
        return holder, lookups

    reader = aws.with_own_permissions()
    documents = changing_documents(reader, iam, holder, wanted)
    if is_marked_with_bridge(holder) and (bridge := _inline_document(reader, holder, BRIDGE)):
        documents[BRIDGE] = bridge
    informed = _with_inline_documents(reader, holder), lookups._replace(documents=documents)
    found = [*documents.values(), *(informed[0].inline or {}).values(), *(wanted.inline or {}).values()]
    if not allows_matter and not any(has_deny(document or {}) for document in found):
        # Any order is safe, so it is the same one whoever the caller is.
        unread = {key: None for key, document in documents.items() if document is None}
        return holder, lookups._replace(documents=dict(unread), any_order_is_safe=not unread and all(found))
    if _calls_or_none(calls_for, *informed) != _calls_or_none(calls_for, holder, lookups):
        for action, uses in reader.permissions.items():
            for params in uses:
                aws.need(action, params)
    return informed


def _calls_or_none(
    calls_for: Callable[[H, Lookups], Sequence[Call]], holder: H, lookups: Lookups
) -> Sequence[Call] | None:
    try:
        return calls_for(holder, lookups)
    except NoSafeOrderError:
        return None


def _resolve_policies(aws: TaskAws, iam: IamReader, holder: Holder, spec: HolderSpec) -> Lookups:
    """Return the ARNs of the task's managed policies and boundary, and the names that IAM does not know."""
    unknown = []

    def resolve(reference: str, in_use: Collection[str]) -> str:
        if arn := iam.resolve_policy(aws, reference, in_use):
            return arn
        unknown.append(reference)
        return aws.identity.iam_arn(f"policy/{reference}")

    arns = tuple(resolve(reference, holder.attached) for reference in spec.managed_policies or ())
    boundary = spec.boundary and resolve(spec.boundary, [holder.boundary])
    return Lookups(arns, boundary, tuple(unknown))


def _with_attachment_quota(aws: Aws, iam: IamReader, holder: H, lookups: Lookups, spec: HolderSpec) -> Lookups:
    """Add the quota if it forces a detach before an attach, and then check that the new policies exist."""
    additions = [arn for arn in dict.fromkeys(lookups.policy_arns) if arn not in holder.attached]
    peak = len(holder.attached) + len(additions)
    if not additions or peak <= DEFAULT_ATTACHMENT_QUOTA:
        return lookups

    entity, wanted = entity_of(holder), with_wanted_policies(holder, lookups, spec).attached
    quota = max(DEFAULT_ATTACHMENT_QUOTA, len(holder.attached))
    with aws.unless_denied():
        quota = aws.call("iam:GetAccountSummary")["SummaryMap"][f"AttachedPoliciesPer{entity}Quota"]
        if len(wanted) > quota:
            raise TaskError(
                f"{entity} {holder.name} would have {len(wanted)} managed policies, and this account allows {quota}. "
                "Combine some, or have the quota raised."
            )
    if not len(wanted) <= quota < peak:
        return lookups
    not_in_task = (arn for arn in additions if not iam.desired.own_policy(arn))
    missing = [arn for arn in not_in_task if not aws.find("iam:GetPolicy", NO_SUCH_ENTITY, PolicyArn=arn)]
    if typos := list(filter(is_aws_managed, missing)):
        raise TaskError(f"AWS has no policy {typos[0]}, so {spec.title} was left alone.", "NoSuchEntity")
    return lookups._replace(attachment_quota=quota, unknown_policies=lookups.unknown_policies or tuple(missing))


def changing_documents(aws: TaskAws, iam: IamReader, holder: Holder, wanted: Holder) -> dict[str, Document | None]:
    """Read what the holder loses as it is, and what it gains as the task leaves it."""
    old, new = ({*side.attached, *map(group_reference, side.groups)} for side in (holder, wanted))
    removed, added = old - new, new - old
    if swaps_boundary(holder, wanted):
        removed.add(holder.boundary)
        added.add(wanted.boundary)

    def read(key: str) -> Document | None:
        if group := group_in(key):
            return _statements_of_group(aws, iam, group, as_planned=key in added)
        return iam.planned_document(aws, key) if key in added else iam.policies.document(aws, key)

    return aws.for_each(read, dict.fromkeys([*sorted(removed), *sorted(added)]))


def _statements_of_group(aws: TaskAws, iam: IamReader, name: str, as_planned: bool) -> Document | None:
    """Return all of a group's policies as one document, or None if they cannot all be read."""
    group = None
    with aws.unless_denied():
        group = iam.group(aws, name) or UserOrGroup(GROUP, name)
    if group is None or net_effect_at(aws, GROUP, GROUP.address(name)).linked(ITS_UNREAD):
        return None
    spec = iam.desired.groups.get(name.lower())
    if as_planned and spec:
        group = with_wanted_policies(group, _resolve_policies(aws, iam, group, spec), spec)
    read = iam.planned_document if as_planned else iam.policies.document
    documents = [*group.inline.values(), *(read(aws, arn) for arn in group.attached)]
    if None in documents:
        return None
    return {"Version": "2012-10-17", "Statement": [one for document in documents for one in statements(document or {})]}


def _with_inline_documents(aws: Aws, holder: H) -> H:
    """Fill in the documents of a holder that is to be deleted, of which only the names have been read."""
    if holder.inline is None:
        return holder
    inline = {name: document or _inline_document(aws, holder, name) for name, document in holder.inline.items()}
    return replacing(holder, inline=inline)


def _inline_document(aws: Aws, holder: Holder, name: str) -> Document:
    """Return the document, which is empty if it cannot be read."""
    entity = entity_of(holder)
    with aws.unless_denied():
        params = {f"{entity}Name": holder.name, "PolicyName": name}
        if reply := aws.find(f"iam:Get{entity}Policy", NO_SUCH_ENTITY, **params):
            return parse_stored_policy(reply["PolicyDocument"])
    return {}
