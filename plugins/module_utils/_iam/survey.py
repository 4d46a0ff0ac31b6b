"""Reading an entity of IAM as a record of an approved plan has it, without the record's task."""

from __future__ import annotations

from typing import Any

from .._account.conventions import NO_SUCH_ENTITY
from .._account.kinds import POLICY, PRINCIPAL_KINDS
from .._account.listing import Listing, default_document
from .._account.policies.cache import PolicyCache
from .._account.roles.current import current_memberships, fresh_profile, fresh_role
from .._account.roles.read import Part, Profile, Role, whole_role_from
from .._account.roles.view import profile_view, role_view
from .._account.users.credentials import read_credentials
from .._account.users.current import fresh_user_or_group
from .._account.users.read import user_or_group_from
from .._account.users.view import CREDENTIAL, user_or_group_view
from .._aws.tags import TagSpec, from_aws
from .._engine.context import TaskAws
from .._engine.model.record import PlanRecord
from .._engine.model.view import SETTINGS, View, exists, value_of
from .provider import provider_view, read_provider


def survey_role(aws: TaskAws, record: PlanRecord, listing: Listing | None) -> View:
    name, recorded = record.address.name, record.before or {}
    if listing:
        detail = listing.roles.get(name)
        role = whole_role_from(detail) if detail else None
    else:
        role = fresh_role(aws, name, Part.ATTACHED | (Part.INLINE if "inline policy" in recorded else Part.NONE))
    if role and role.profiles is None and "in instance profile" in recorded:
        role = role._replace(profiles=current_memberships(aws, name))
    view = {**role_view(role), **TagSpec.from_scope(record.scope, ignore_case=True).view(role.tags if role else {})}
    # A task that deletes the role has read only the names of its inline policies.
    for policy, value in recorded.get("inline policy", {}).items():
        if value == "present" and policy in view["inline policy"]:
            view["inline policy"][policy] = value
    for profile in record.scope["profiles"]:
        view.update(profile_view(profile, _profile(aws, profile, role, recorded)))
    return view


def survey_user_or_group(aws: TaskAws, record: PlanRecord, listing: Listing | None) -> View:
    kind = PRINCIPAL_KINDS[record.address.kind]
    if listing:
        detail = listing.of_kind(kind).get(record.address.name)
        held = user_or_group_from(kind, detail) if detail else None
    else:
        held = fresh_user_or_group(aws, kind, record.address.name)
    if held and CREDENTIAL in (record.before or {}) and not exists(record.end_state):
        held = held._replace(credentials=read_credentials(aws, held.name))
    tags = TagSpec.from_scope(record.scope, ignore_case=True).view(held.tags if held else {})
    return {**user_or_group_view(kind, held), **tags}


def survey_policy(aws: TaskAws, record: PlanRecord, listing: Listing | None) -> View:
    paths = (value_of(state, (SETTINGS, "path")) for state in record.states)
    arn = aws.identity.iam_arn(f"{POLICY.name}{next(filter(None, paths), '/')}{record.scope['name']}")
    detail = listing and listing.of_kind(POLICY).get(record.address.name)
    document = default_document(detail) if detail else PolicyCache().document(aws, arn)
    recorded = record.before or {}
    if document and not recorded.keys() & {"tag", "description"}:
        return {"document": {"": document}}
    # This also tells a policy that is gone from one that the caller may not read.
    reply = aws.find("iam:GetPolicy", NO_SUCH_ENTITY, PolicyArn=arn)
    if reply is None:
        return {}
    view: dict[str, Any] = TagSpec.from_scope(record.scope).view(from_aws(reply["Policy"].get("Tags")))
    view["description"] = {"": reply["Policy"].get("Description") or None}
    return {**view, "document": {"": document}} if document else view


def survey_provider(aws: TaskAws, record: PlanRecord, listing: Listing | None) -> View:
    provider = read_provider(aws, aws.identity.iam_arn(f"oidc-provider/{record.scope['issuer']}"))
    return {**provider_view(provider), **TagSpec.from_scope(record.scope).view(provider.tags or {})}


def _profile(aws: TaskAws, name: str, role: Role | None, recorded: View) -> Profile | None:
    if role and name.lower() in map(str.lower, role.profiles or ()):
        return Profile(name, "", "", role.name)
    profile = fresh_profile(aws, name)
    is_recorded_empty = value_of(recorded, (f"instance profile {name.lower()}", "role")) is None
    if profile and is_recorded_empty and profile.holds_other_than(role.name if role else ""):
        # The review counts a profile as empty if its task takes it from another role. That role's record checks it.
        return profile._replace(role=None)
    return profile
