"""IAM's writes to a role, each with what its errors mean and where its effect shows."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

from ..._account.conventions import NOT_VISIBLE_YET, is_aws_managed
from ..._account.kinds import ROLE
from ..._account.roles.read import Role
from ..._aws.shapes import given
from ..._aws.tags import ALL_TAGS, to_aws
from ..._engine.model.plan import Call, Explained, Lagging, Outdated, Outgoing, SideEffect
from ..._engine.model.view import SETTINGS, UNIQUE_ID, Fact, Place
from ..._policy.language.document import Document, serialize
from ..._values.arns import last_segment
from ..._values.errors import Match
from ..identity.rules import ALREADY_GONE, CREATED_MEANWHILE, STILL_IN_USE
from .spec import RoleSpec

# An inline policy, and a tag, that a role has only while managed policies that restrict each other are swapped.
BRIDGE = "steady.aws-interim"
# The sections of the view that CreateRole writes, and that GetRole shows.
ROLE_ITSELF = (SETTINGS, "trust policy", ALL_TAGS, "_arn", UNIQUE_ID)

_UNKNOWN_PRINCIPAL = Lagging("MalformedPolicyDocument", "Invalid principal in policy")
_NO_SUCH_POLICY = "does not exist or is not attachable"
_SETTING_PARAMETERS = {"description": "Description", "max_session_duration": "MaxSessionDuration"}
_BOUNDARY = (SETTINGS, "boundary")


def on_role(role: Role, operation: str, reason: str, *errors: Match, **params: Any) -> Call:
    """Build a call that takes the role's name. `errors` say what its error codes mean."""
    return Call(f"iam:{operation}", f"role/{role.name}", reason, {"RoleName": role.name, **params}, errors)


def create(role: Role, spec: RoleSpec) -> Call:
    """Create the role with its trust policy, settings, boundary and tags."""
    params = given(
        AssumeRolePolicyDocument=serialize(role.trust),
        Path=spec.path,
        Description=spec.description or None,
        MaxSessionDuration=spec.max_session_duration,
        PermissionsBoundary=role.boundary or None,
        Tags=to_aws(role.tags) or None,
    )
    errors = (CREATED_MEANWHILE, _UNKNOWN_PRINCIPAL, _missing_policy(role.boundary))
    call = on_role(role, "CreateRole", "the role does not exist", *errors, **params)
    return replace(call, implies=("iam:TagRole",) if role.tags else (), shows=ROLE_ITSELF, writes=_trust_of(role))


def delete(role: Role) -> Call:
    """Delete a role that has no policies and is in no instance profile."""
    return _showing(on_role(role, "DeleteRole", "the role is to be absent", ALREADY_GONE, STILL_IN_USE), *ROLE_ITSELF)


def set_trust(role: Role) -> Call:
    """Set the trust policy to that of `role`."""
    errors, document = (_UNKNOWN_PRINCIPAL, NOT_VISIBLE_YET), serialize(role.trust)
    call = on_role(role, "UpdateAssumeRolePolicy", "set the trust policy", *errors, PolicyDocument=document)
    return replace(call, shows=("trust policy",), writes=_trust_of(role))


def restrict_trust(role: Role) -> Call:
    """Set the trust policy that holds while the role's policies change."""
    shown = None if role.trusts_nobody else role.trust
    reason = "for now, trust only those whom the old and the new policy both trust"
    return replace(
        set_trust(role), reason=reason, leaves=((("trust policy", ""), shown),), writes=None, precaution=True
    )


def update_settings(role: Role, changed: list[str]) -> Call:
    """Send only the settings that changed. IAM keeps an omitted one, and ours may come from a stale read."""
    settings = {"description": role.description, "max_session_duration": role.max_session_duration}
    params = {_SETTING_PARAMETERS[name]: settings[name] for name in changed}
    call = on_role(role, "UpdateRole", f"set {' and '.join(changed)}", NOT_VISIBLE_YET, **params)
    # Stored plans hold both settings, as the call leaves them.
    duration = None if role.service_linked else role.max_session_duration
    content = given(RoleName=role.name, Description=role.description, MaxSessionDuration=duration)
    return replace(call, shows=tuple((SETTINGS, name) for name in changed), content=content)


def set_boundary(role: Role) -> Call:
    """Set the permissions boundary to that of `role`."""
    reason, errors = f"set boundary {last_segment(role.boundary)}", (_missing_policy(role.boundary), NOT_VISIBLE_YET)
    call = on_role(role, "PutRolePermissionsBoundary", reason, *errors, PermissionsBoundary=role.boundary)
    return _showing(call, _BOUNDARY)


def remove_boundary(role: Role) -> Call:
    """Remove the permissions boundary that `role` has."""
    reason = f"remove boundary {last_segment(role.boundary)}"
    return _showing(on_role(role, "DeleteRolePermissionsBoundary", reason, ALREADY_GONE), _BOUNDARY)


def attach(role: Role, arn: str) -> Call:
    """Attach a managed policy."""
    errors = (_missing_policy(arn), NOT_VISIBLE_YET)
    call = on_role(role, "AttachRolePolicy", f"attach {last_segment(arn)}", *errors, PolicyArn=arn)
    return _showing(call, ("managed policy", arn))


def detach(role: Role, arn: str) -> Call:
    """Detach a managed policy."""
    call = on_role(role, "DetachRolePolicy", f"detach {last_segment(arn)}", ALREADY_GONE, PolicyArn=arn)
    return _showing(call, ("managed policy", arn))


def put_inline(role: Role, name: str, policy: Document) -> Call:
    """Create or replace an inline policy."""
    params = {"PolicyName": name, "PolicyDocument": serialize(policy)}
    call = on_role(role, "PutRolePolicy", f"put inline policy {name}", NOT_VISIBLE_YET, **params)
    return replace(
        call, shows=(("inline policy", name),), writes=Outgoing(f"inline_policies.{name}", "identity", policy)
    )


def restrict_inline(role: Role, name: str, policy: Document) -> Call:
    """Put the document that an inline policy has while the role's other policies change."""
    reason = f"for now, restrict inline policy {name}"
    leaves = ((("inline policy", name), policy),)
    return replace(put_inline(role, name, policy), reason=reason, leaves=leaves, writes=None, precaution=True)


def bridge(role: Role, denials: Document) -> tuple[list[Call], list[Call]]:
    """Return the calls that put the BRIDGE policy on a role, and those that remove it.

    A tag marks the role meanwhile. Every task reads tags, and so finds a bridge that a failed run has left.
    """
    delete, untag = remove_bridge(role)
    tag = on_role(role, "TagRole", f"mark the role with {BRIDGE}", NOT_VISIBLE_YET, Tags=to_aws({BRIDGE: "true"}))
    tag = replace(tag, leaves=(((ALL_TAGS, BRIDGE), "true"),), precaution=True, dispensable_with=(untag,))
    reason = f"for now, hold the Denys of the managed policies in inline policy {BRIDGE}"
    put = replace(restrict_inline(role, BRIDGE, denials), reason=reason, dispensable_with=(delete,))
    return [tag, put], [delete, untag]


def remove_bridge(role: Role) -> list[Call]:
    """Return the calls that delete the BRIDGE policy, and then the tag that marks it."""
    untag = on_role(role, "UntagRole", f"remove tag {BRIDGE}", NOT_VISIBLE_YET, TagKeys=[BRIDGE])
    return [
        replace(delete_inline(role, BRIDGE), leaves=((("inline policy", BRIDGE), None),), precaution=True),
        replace(untag, leaves=(((ALL_TAGS, BRIDGE), None),), precaution=True),
    ]


def delete_inline(role: Role, name: str) -> Call:
    """Delete an inline policy."""
    call = on_role(role, "DeleteRolePolicy", f"delete inline policy {name}", ALREADY_GONE, PolicyName=name)
    return _showing(call, ("inline policy", name))


def create_profile(name: str, path: str) -> Call:
    """Create an empty instance profile."""
    return _on_profile(name, "CreateInstanceProfile", "create the instance profile", CREATED_MEANWHILE, Path=path)


def delete_profile(name: str) -> Call:
    """Delete an empty instance profile."""
    return _on_profile(name, "DeleteInstanceProfile", "delete the profile", ALREADY_GONE, STILL_IN_USE)


def join_profile(role: Role, name: str) -> Call:
    """Add the role to an instance profile."""
    not_yet = Lagging("InvalidParameterValue", "Invalid IAM Instance Profile name")
    errors = (NOT_VISIBLE_YET, not_yet, Outdated("LimitExceeded"))
    call = _on_profile(name, "AddRoleToInstanceProfile", "add the role", *errors, RoleName=role.name)
    listed = SideEffect(ROLE.address(role.name), _membership(name).on_role, None, True)
    return replace(call, implies=("iam:PassRole",), shows=tuple(_membership(name)), side_effect=listed)


def leave_profile(role: Role, name: str) -> Call:
    """Remove the role from an instance profile."""
    reason = f"leave instance profile {name}"
    call = on_role(role, "RemoveRoleFromInstanceProfile", reason, ALREADY_GONE, InstanceProfileName=name)
    emptied = SideEffect(ROLE.address(role.name), _membership(name).on_profile, role.name.lower(), None)
    return replace(call, shows=tuple(_membership(name)), side_effect=emptied)


def _on_profile(name: str, operation: str, reason: str, *errors: Match, **params: Any) -> Call:
    call = Call(f"iam:{operation}", f"instance-profile/{name}", reason, {"InstanceProfileName": name, **params}, errors)
    return _showing(call, (f"instance profile {name.lower()}", ""))


class _Membership(NamedTuple):
    """The two facts that show a role to be in an instance profile. A task may read just one of them."""

    on_profile: Fact
    on_role: Fact


def _membership(profile: str) -> _Membership:
    name = profile.lower()
    return _Membership(on_profile=(f"instance profile {name}", "role"), on_role=("in instance profile", name))


def _showing(call: Call, *places: Place) -> Call:
    return replace(call, shows=places)


def _trust_of(role: Role) -> Outgoing:
    return Outgoing("assume_role_policy_document", "trust", role.trust)


def _missing_policy(arn: str) -> Match:
    """Say what it means if IAM does not find this policy: a typo if it is AWS's, and otherwise lag."""
    if is_aws_managed(arn):
        advice = "AWS has no such policy. Check the spelling and the path, such as policy/service-role/."
        return Explained("NoSuchEntity", _NO_SUCH_POLICY, advice)
    return Lagging("NoSuchEntity", _NO_SUCH_POLICY)
