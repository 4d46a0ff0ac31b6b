"""IAM's writes to policies, groups and tags, each with what its errors mean and where it shows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..._account.conventions import NOT_VISIBLE_YET, is_aws_managed
from ..._account.users.view import IN_GROUP, MEMBER
from ..._aws.tags import ALL_TAGS, MOST_TAGS, Tags, TagSpec, to_aws
from ..._engine.model.plan import Call, Explained, Lagging, Outgoing, OverwriteElsewhere
from ..._engine.model.view import SETTINGS, Place
from ..._kinds.iam import GROUP, USER
from ..._policy.language.document import Document, serialize
from ..._values.arns import last_segment
from ..._values.errors import Match, TaskError
from .holder import BRIDGE, Holder, entity_of, takes_tags
from .rules import ALREADY_GONE

_NO_SUCH_POLICY = "does not exist or is not attachable"
_BOUNDARY = (SETTINGS, "boundary")


def on_holder(holder: Holder, operation: str, reason: str, *errors: Match, **params: Any) -> Call:
    """Build a call that takes the holder's name. In `operation`, {} stands for Role, User or Group.

    `errors` say what its error codes mean.
    """
    entity, target = entity_of(holder), f"{holder.kind.name}/{holder.name}"
    return Call(f"iam:{operation.format(entity)}", target, reason, {f"{entity}Name": holder.name, **params}, errors)


def showing(call: Call, *places: Place) -> Call:
    return replace(call, shows=places)


def set_boundary(holder: Holder) -> Call:
    """Set the permissions boundary to that of `holder`."""
    reason, errors = f"set boundary {last_segment(holder.boundary)}", (missing_policy(holder.boundary), NOT_VISIBLE_YET)
    call = on_holder(holder, "Put{}PermissionsBoundary", reason, *errors, PermissionsBoundary=holder.boundary)
    return showing(call, _BOUNDARY)


def remove_boundary(holder: Holder) -> Call:
    """Remove the permissions boundary that `holder` has."""
    reason = f"remove boundary {last_segment(holder.boundary)}"
    return showing(on_holder(holder, "Delete{}PermissionsBoundary", reason, ALREADY_GONE), _BOUNDARY)


def attach(holder: Holder, arn: str) -> Call:
    """Attach a managed policy."""
    errors = (missing_policy(arn), NOT_VISIBLE_YET)
    call = on_holder(holder, "Attach{}Policy", f"attach {last_segment(arn)}", *errors, PolicyArn=arn)
    return showing(call, ("managed policy", arn))


def detach(holder: Holder, arn: str) -> Call:
    """Detach a managed policy."""
    call = on_holder(holder, "Detach{}Policy", f"detach {last_segment(arn)}", ALREADY_GONE, PolicyArn=arn)
    return showing(call, ("managed policy", arn))


def put_inline(holder: Holder, name: str, policy: Document) -> Call:
    """Create or replace an inline policy."""
    params = {"PolicyName": name, "PolicyDocument": serialize(policy)}
    call = on_holder(holder, "Put{}Policy", f"put inline policy {name}", NOT_VISIBLE_YET, **params)
    return replace(
        call, shows=(("inline policy", name),), writes=Outgoing(f"inline_policies.{name}", "identity", policy)
    )


def restrict_inline(holder: Holder, name: str, policy: Document) -> Call:
    """Put the document that an inline policy has while the holder's other policies change."""
    reason = f"for now, restrict inline policy {name}"
    leaves = ((("inline policy", name), policy),)
    return replace(put_inline(holder, name, policy), reason=reason, leaves=leaves, writes=None, precaution=True)


def bridge(holder: Holder, denials: Document, has_bridge: bool) -> tuple[list[Call], list[Call]]:
    """Return the calls that put the BRIDGE policy on a holder, and those that remove it.

    A tag marks the holder meanwhile. Every task reads tags, and so finds a bridge that a failed run has left.
    """
    removal = remove_bridge(holder)
    reason = f"for now, hold the Denys of the managed policies in inline policy {BRIDGE}"
    put = replace(restrict_inline(holder, BRIDGE, denials), reason=reason)
    if not takes_tags(holder):
        return [put], removal
    reason = f"mark the {holder.kind.name} with {BRIDGE}"
    tag = on_holder(holder, "Tag{}", reason, NOT_VISIBLE_YET, Tags=to_aws({BRIDGE: "true"}))
    tag = replace(tag, leaves=(((ALL_TAGS, BRIDGE), "true"),), precaution=True)
    # The mark of a bridge that a failed run has left must stay, as that bridge does.
    tag = tag if has_bridge else replace(tag, undo=(removal[-1],))
    return [tag, put], removal


def remove_bridge(holder: Holder) -> list[Call]:
    """Return the calls that delete the BRIDGE policy, and then the tag that marks it."""
    delete = replace(delete_inline(holder, BRIDGE), leaves=((("inline policy", BRIDGE), None),), precaution=True)
    if not takes_tags(holder):
        return [delete]
    untag = on_holder(holder, "Untag{}", f"remove tag {BRIDGE}", NOT_VISIBLE_YET, TagKeys=[BRIDGE])
    return [delete, replace(untag, leaves=(((ALL_TAGS, BRIDGE), None),), precaution=True)]


def delete_inline(holder: Holder, name: str) -> Call:
    """Delete an inline policy."""
    call = on_holder(holder, "Delete{}Policy", f"delete inline policy {name}", ALREADY_GONE, PolicyName=name)
    return showing(call, ("inline policy", name))


def set_membership(holder: Holder, other: str, is_member: bool) -> Call:
    """Put a user into a group, or take it out. The holder is one of the two, and `other` names the other one."""
    if holder.kind is USER:
        reason, params = f"{'join' if is_member else 'leave'} group {other}", {"GroupName": other}
        section, other_section, other_address = IN_GROUP, MEMBER, GROUP.address(other)
    else:
        reason, params = f"{'add' if is_member else 'remove'} user {other}", {"UserName": other}
        section, other_section, other_address = MEMBER, IN_GROUP, USER.address(other)
    operation, error = ("AddUserToGroup", NOT_VISIBLE_YET) if is_member else ("RemoveUserFromGroup", ALREADY_GONE)
    old, new = (None, True) if is_member else (True, None)
    other_end = OverwriteElsewhere(other_address, (other_section, holder.name.lower()), old, new)
    call = on_holder(holder, operation, reason, error, **params)
    return replace(call, shows=((section, other.lower()),), elsewhere=other_end)


def missing_policy(arn: str) -> Match:
    """Say what it means if IAM does not find this policy: a typo if it is AWS's, and otherwise lag."""
    if is_aws_managed(arn):
        advice = "AWS has no such policy. Check the spelling and the path, such as policy/service-role/."
        return Explained("NoSuchEntity", _NO_SUCH_POLICY, advice)
    return Lagging("NoSuchEntity", _NO_SUCH_POLICY)


def retag(kind: str, call: Callable[..., Call], current: Tags, spec: TagSpec) -> tuple[list[Call], list[Call]]:
    """Return the tagging calls in two lists: those to make among a plan's additions, and among its removals.

    `kind` is the entity as in TagRole, and `call` builds a call on it.
    """
    if len(spec.applied_to(current)) > MOST_TAGS:
        raise TaskError(f"With the tags that it keeps, the {kind.lower()} would have more than {MOST_TAGS}.")

    def tag(tags: Tags) -> Call:
        # Where case is ignored, a respelt key replaces the old spelling.
        keys = [*tags, *(key for key in current if key not in to_remove and key not in spec.applied_to(current))]
        made = call(f"Tag{kind}", f"set tags {', '.join(tags)}", NOT_VISIBLE_YET, Tags=to_aws(tags))
        # A reviewed value may turn out to be there already, so a review holds the tags to their end state instead.
        return replace(made, shows=tuple((ALL_TAGS, key) for key in keys), content={}, outcome_says_all=True)

    def untag() -> Call:
        made = call(f"Untag{kind}", f"remove tags {', '.join(to_remove)}", NOT_VISIBLE_YET, TagKeys=to_remove)
        return replace(made, shows=tuple((ALL_TAGS, key) for key in to_remove), outcome_says_all=True)

    to_set, to_remove = spec.to_set(current), spec.to_remove(current)
    if len({*current, *to_set}) > MOST_TAGS and to_remove:
        # There is no room for the new tags, so the old ones are removed first.
        restore = tag({key: current[key] for key in to_remove})
        return [replace(untag(), undo=(restore,)), tag(to_set)], []
    additions = [tag(to_set)] if to_set else []
    removals = [untag()] if to_remove else []
    return additions, removals
