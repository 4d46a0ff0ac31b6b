"""IAM's writes to a role, its trust and its instance profiles, each with what its errors mean and where it shows."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

from ..._account.conventions import NOT_VISIBLE_YET
from ..._account.roles.read import Role
from ..._aws.shapes import given
from ..._aws.tags import ALL_TAGS, to_aws
from ..._engine.model.plan import Call, Lagging, Outdated, Outgoing, OverwriteElsewhere
from ..._engine.model.view import SETTINGS, UNIQUE_ID, Fact
from ..._kinds.iam import ROLE
from ..._policy.language.document import serialize
from ..._values.errors import Match
from ..identity.calls import missing_policy, on_holder, showing
from ..identity.rules import ALREADY_GONE, CREATED_MEANWHILE, STILL_IN_USE
from .spec import RoleSpec

# The sections of the view that CreateRole writes, and that GetRole shows.
ROLE_ITSELF = (SETTINGS, "trust policy", ALL_TAGS, "_arn", UNIQUE_ID)

_UNKNOWN_PRINCIPAL = Lagging("MalformedPolicyDocument", "Invalid principal in policy")
_SETTING_PARAMETERS = {"description": "Description", "max_session_duration": "MaxSessionDuration"}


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
    errors = (CREATED_MEANWHILE, _UNKNOWN_PRINCIPAL, missing_policy(role.boundary))
    call = on_holder(role, "CreateRole", "the role does not exist", *errors, **params)
    return replace(call, implies=("iam:TagRole",) if role.tags else (), shows=ROLE_ITSELF, writes=_trust_of(role))


def delete(role: Role) -> Call:
    """Delete a role that has no policies and is in no instance profile."""
    return showing(on_holder(role, "DeleteRole", "the role is to be absent", ALREADY_GONE, STILL_IN_USE), *ROLE_ITSELF)


def set_trust(role: Role) -> Call:
    """Set the trust policy to that of `role`."""
    errors, document = (_UNKNOWN_PRINCIPAL, NOT_VISIBLE_YET), serialize(role.trust)
    call = on_holder(role, "UpdateAssumeRolePolicy", "set the trust policy", *errors, PolicyDocument=document)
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
    call = on_holder(role, "UpdateRole", f"set {' and '.join(changed)}", NOT_VISIBLE_YET, **params)
    # Stored plans hold both settings, as the call leaves them.
    duration = None if role.service_linked else role.max_session_duration
    content = given(RoleName=role.name, Description=role.description, MaxSessionDuration=duration)
    return replace(call, shows=tuple((SETTINGS, name) for name in changed), content=content)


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
    listed = OverwriteElsewhere(ROLE.address(role.name), _membership(name).on_role, None, True)
    return replace(call, implies=("iam:PassRole",), shows=tuple(_membership(name)), elsewhere=listed)


def leave_profile(role: Role, name: str) -> Call:
    """Remove the role from an instance profile."""
    reason = f"leave instance profile {name}"
    call = on_holder(role, "RemoveRoleFromInstanceProfile", reason, ALREADY_GONE, InstanceProfileName=name)
    emptied = OverwriteElsewhere(ROLE.address(role.name), _membership(name).on_profile, role.name.lower(), None)
    return replace(call, shows=tuple(_membership(name)), elsewhere=emptied)


def _on_profile(name: str, operation: str, reason: str, *errors: Match, **params: Any) -> Call:
    call = Call(f"iam:{operation}", f"instance-profile/{name}", reason, {"InstanceProfileName": name, **params}, errors)
    return showing(call, (f"instance profile {name.lower()}", ""))


class _Membership(NamedTuple):
    """The two facts that show a role to be in an instance profile. A task may read just one of them."""

    on_profile: Fact
    on_role: Fact


def _membership(profile: str) -> _Membership:
    name = profile.lower()
    return _Membership(on_profile=(f"instance profile {name}", "role"), on_role=("in instance profile", name))


def _trust_of(role: Role) -> Outgoing:
    return Outgoing("assume_role_policy_document", "trust", role.trust)
