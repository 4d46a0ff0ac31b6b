"""A role as IAM holds it, and the reads that fetch it."""

from __future__ import annotations

import enum
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from types import MappingProxyType
from typing import Any, NamedTuple

from ..._aws.client import Aws
from ..._aws.replies import Reply
from ..._aws.shapes import snake_case
from ..._aws.tags import Tags, from_aws
from ..._engine.model.kinds import ResourceKind
from ..._kinds.iam import ROLE
from ..._policy.language.canonical import equivalent
from ..._policy.language.document import Document
from ..._policy.options import parse_stored_policy
from ..._values.arns import last_segment
from ..conventions import NO_SUCH_ENTITY, SERVICE_LINKED_PATH

NOTHING: Mapping[str, Any] = MappingProxyType({})
# IAM refuses a principal that does not exist yet, so a role that names one starts out trusting nobody.
TRUST_NOBODY = {
    "Version": "2012-10-17",
    "Statement": [{"Effect": "Deny", "Principal": {"AWS": "*"}, "Action": "sts:AssumeRole"}],
}


class Role(NamedTuple):
    """A role and the policies that it holds. `attached` and `boundary` are ARNs."""

    name: str
    path: str
    trust: Document
    arn: str = ""
    role_id: str = ""
    create_date: str = ""
    description: str = ""
    max_session_duration: int = 3600
    boundary: str = ""
    tags: Tags = NOTHING
    last_used: Mapping[str, Any] = NOTHING
    attached: tuple[str, ...] = ()
    # These two are None until they are read. A role that is to be deleted may have empty inline documents.
    inline: Mapping[str, Document] | None = None
    profiles: tuple[str, ...] | None = None

    @property
    def kind(self) -> ResourceKind:
        return ROLE

    @property
    def groups(self) -> tuple[str, ...]:
        """Unlike a user, a role is in none."""
        return ()

    @property
    def service_linked(self) -> bool:
        """Whether an AWS service owns the role."""
        return self.path.startswith(SERVICE_LINKED_PATH)

    @property
    def trusts_nobody(self) -> bool:
        """Whether the trust policy is TRUST_NOBODY."""
        return is_trust_of_nobody(self.trust)

    def as_plain_data(self) -> dict[str, Any]:
        """Return the fields as the journal holds them."""
        return {**self._asdict(), "tags": dict(self.tags), "last_used": dict(self.last_used)}

    def report(self) -> dict[str, Any]:
        """Return the role as a task's result shows it."""
        return {
            "role_name": self.name,
            "path": self.path,
            "arn": self.arn,
            "role_id": self.role_id,
            "create_date": self.create_date,
            **({"description": self.description} if self.description else {}),
            "max_session_duration": self.max_session_duration,
            "assume_role_policy_document": self.trust,
            "assume_role_policy_document_raw": self.trust,
            **report_policies(self.attached, self.boundary),
            "role_last_used": dict(self.last_used),
            "tags": dict(self.tags),
        }


class Profile(NamedTuple):
    """An instance profile, and the name of the role in it."""

    name: str
    path: str
    arn: str
    role: str | None

    def holds_other_than(self, role: str) -> bool:
        """Tell whether the profile holds a role, and not this one."""
        return self.role is not None and self.role.lower() != role.lower()


class Part(enum.Flag):
    """What a role holds. Each part takes calls of its own."""

    NONE = 0
    ATTACHED = enum.auto()
    # The inline policies, with empty documents or with their own.
    INLINE_NAMES = enum.auto()
    INLINE = enum.auto()
    PROFILES = enum.auto()


def report_policies(attached: Iterable[str], boundary: str) -> dict[str, Any]:
    """Return a holder's managed policies and its boundary as a task's result shows them."""
    described = {"permissions_boundary_arn": boundary, "permissions_boundary_type": "Policy"}
    return {
        **({"permissions_boundary": described} if boundary else {}),
        "attached_policies": [{"policy_arn": arn, "policy_name": last_segment(arn)} for arn in attached],
    }


def is_trust_of_nobody(trust: Document) -> bool:
    """Tell whether a trust policy is TRUST_NOBODY."""
    # The text search spares most roles the slower comparison.
    return "Allow" not in str(trust) and equivalent(trust, TRUST_NOBODY)


def role_from(reply: Reply, attached: list[Reply]) -> Role:
    """Build a role from the replies of GetRole and ListAttachedRolePolicies."""
    return Role(
        name=reply["RoleName"],
        path=reply["Path"],
        arn=reply["Arn"],
        role_id=reply["RoleId"],
        create_date=reply["CreateDate"].isoformat(),
        trust=parse_stored_policy(reply["AssumeRolePolicyDocument"]),
        description=reply.get("Description", ""),
        max_session_duration=reply.get("MaxSessionDuration", 3600),
        boundary=reply.get("PermissionsBoundary", {}).get("PermissionsBoundaryArn", ""),
        tags=from_aws(reply.get("Tags")),
        last_used=snake_case(reply.get("RoleLastUsed", {})),
        attached=policy_arns(attached),
    )


def whole_role_from(detail: Reply) -> Role:
    """Build a role, with its inline policies and instance profiles, from the account's listing."""
    policies = sorted(detail.get("RolePolicyList", ()), key=lambda policy: policy["PolicyName"])
    return role_from(detail, detail.get("AttachedManagedPolicies", []))._replace(
        inline={policy["PolicyName"]: parse_stored_policy(policy["PolicyDocument"]) for policy in policies},
        profiles=profile_names(detail.get("InstanceProfileList", [])),
    )


def profile_from(reply: Reply) -> Profile:
    """Build an instance profile from IAM's description of it."""
    role = next((role["RoleName"] for role in reply["Roles"]), None)
    return Profile(reply["InstanceProfileName"], reply["Path"], reply["Arn"], role)


def profile_names(profiles: list[Reply]) -> tuple[str, ...]:
    """Return the sorted names of the instance profiles that IAM has listed."""
    return tuple(sorted(profile["InstanceProfileName"] for profile in profiles))


def read_role(
    aws: Aws, name: str, parts: Part = Part.ATTACHED, known_inline: Mapping[str, Document] = NOTHING
) -> Role | None:
    """Read a role with these parts in two round trips, or return None after one if it does not exist."""
    if Part.INLINE not in parts:
        role = read_bare_role(aws, name)
        return role and role._replace(**read_parts(aws, name, parts))

    # The documents have to wait for their names, and that listing tells as well as GetRole whether the role exists.
    aws.need("iam:GetRole", {"RoleName": name})
    names = aws.find_items("iam:ListRolePolicies", "PolicyNames", NO_SUCH_ENTITY, RoleName=name)
    if names is None:
        return None
    role, fields, inline = aws.together(
        partial(read_bare_role, aws, name),
        partial(read_parts, aws, name, parts & ~Part.INLINE),
        partial(_read_inline_documents, aws, name, sorted(names), known_inline),
    )
    return role._replace(**fields, inline=inline) if role else None


def read_bare_role(aws: Aws, name: str) -> Role | None:
    """Read a role without any of its parts, or return None if it does not exist."""
    reply = aws.find("iam:GetRole", NO_SUCH_ENTITY, RoleName=name)
    return role_from(reply["Role"], []) if reply else None


def read_parts(aws: Aws, role: str, parts: Part, known_inline: Mapping[str, Document] = NOTHING) -> dict[str, Any]:
    """Read parts of an existing role, as fields of `Role`. The documents in `known_inline` are not read again."""
    reads: dict[str, Callable[[], Any]] = {}
    if Part.ATTACHED in parts:
        reads["attached"] = lambda: policy_arns(
            aws.items("iam:ListAttachedRolePolicies", "AttachedPolicies", RoleName=role)
        )
    if Part.INLINE_NAMES in parts:
        reads["inline"] = lambda: {name: {} for name in read_inline_names(aws, role)}
    if Part.INLINE in parts:
        reads["inline"] = lambda: read_inline_policies(aws, role, known_inline)
    if Part.PROFILES in parts:
        reads["profiles"] = lambda: profile_names(read_profiles_of(aws, role))
    return aws.for_each(lambda field: reads[field](), reads)


def read_inline_names(aws: Aws, role: str) -> list[str]:
    """Read the sorted names of a role's inline policies."""
    return sorted(aws.items("iam:ListRolePolicies", "PolicyNames", RoleName=role))


def read_inline_policies(aws: Aws, role: str, known: Mapping[str, Document] = NOTHING) -> dict[str, Document]:
    """Read the documents of a role's inline policies, by name. Those that are `known` are not read again."""
    return _read_inline_documents(aws, role, read_inline_names(aws, role), known)


def read_profiles_of(aws: Aws, role: str) -> list[Reply]:
    """List the instance profiles that a role is in."""
    return aws.items("iam:ListInstanceProfilesForRole", "InstanceProfiles", RoleName=role)


def read_profile(aws: Aws, name: str) -> Profile | None:
    """Read an instance profile, or return None if it does not exist."""
    reply = aws.find("iam:GetInstanceProfile", NO_SUCH_ENTITY, InstanceProfileName=name)
    return profile_from(reply["InstanceProfile"]) if reply else None


def _read_inline_documents(
    aws: Aws, role: str, names: Collection[str], known: Mapping[str, Document]
) -> dict[str, Document]:
    def read(name: str) -> Document:
        return parse_stored_policy(aws.call("iam:GetRolePolicy", RoleName=role, PolicyName=name)["PolicyDocument"])

    documents = {**known, **aws.for_each(read, [name for name in names if name not in known])}
    return {name: documents[name] for name in names}


def policy_arns(attached: Iterable[Reply]) -> tuple[str, ...]:
    """Return the sorted ARNs of the attached policies that IAM has listed."""
    return tuple(sorted(policy["PolicyArn"] for policy in attached))
