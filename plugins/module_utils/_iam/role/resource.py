"""An IAM role as a resource."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ..._account.conventions import NO_SUCH_ENTITY, NOT_VISIBLE_YET
from ..._account.roles import read
from ..._account.roles.current import (
    current_profile,
    current_role,
    inline_left_in_span,
    with_current_parts,
)
from ..._account.roles.read import Part, Profile, Role, read_bare_role, read_parts
from ..._account.roles.view import profile_view, role_view
from ..._aws.client import Aws
from ..._aws.replies import Reply
from ..._engine.context import TaskAws
from ..._engine.model.effect import Effect
from ..._engine.model.kinds import Address
from ..._engine.model.plan import Call, JudgedPlan, Plan
from ..._engine.model.resource import Resource, Result, Watched
from ..._engine.model.view import Fact, Place, Unread, View, same, section_of
from ..._engine.reads.freshness import was_replaced
from ..._kinds.iam import INSTANCE_PROFILE, ROLE
from ..._policy.language.document import Document
from ..._values.arns import account_of
from ..._values.inputs import Options
from ..._values.unknown import UNKNOWN
from ..desired import DesiredIam
from ..identity.plan import Lookups, stripped
from ..lookups import look_up_policies, with_documents
from ..reader import IamReader
from ..references import new_principals
from .calls import ROLE_ITSELF
from .effects import role_effects
from .plan import RoleState, blank_role, plan_role, wanted_role
from .spec import RoleSpec, parse_role


class RoleResource(Resource[RoleState]):
    """A role, with its policies and its instance profiles."""

    kind = ROLE
    lagging_reads = (NOT_VISIBLE_YET,)

    def __init__(self, spec: RoleSpec, iam: IamReader) -> None:
        self._spec, self._iam = spec, iam
        self.name, self.wait = spec.name, spec.wait
        self.named_by = {"RoleName": spec.name, "InstanceProfileName": spec.name}

    @classmethod
    def alone(cls, options: Options) -> RoleResource:
        spec = parse_role(options)
        return cls(spec, IamReader(DesiredIam([spec])))

    @classmethod
    def observing(cls, watched: Watched) -> RoleResource:
        inline: Options | None = {} if watched.has("inline policy") else None
        spec = parse_role(watched.options(name=watched.name, inline_policies=inline, purge_inline_policies=False))
        spec = replace(
            spec, profiles=tuple(watched.scope["profiles"]), purge_profiles=watched.has("in instance profile")
        )
        return cls(spec, watched.shared_reader)

    def read(self, aws: TaskAws) -> RoleState:
        spec = self._spec
        # None if there is no listing of the account, and empty if that has no such role.
        detail = self._iam.snapshot.answer(ROLE.name, spec.name)
        profile_reads = (partial(_read_profile, aws, name, detail or {}) for name in spec.profiles)
        role, *profiles = aws.together(partial(self._read_role, aws, detail), *profile_reads)
        state = self._with_profiles(aws, RoleState(role), dict(zip(spec.profiles, profiles, strict=True)))
        state = state._replace(lookups=look_up_policies(aws, self._iam, role or blank_role(spec), spec))
        if spec.present:
            state = self._with_trusted(aws, state)
        return self._with_documents(aws, state)

    def read_back(self, aws: TaskAws, judged: JudgedPlan[RoleState], written: Collection[Place]) -> RoleState:
        before, after = judged.start, judged.plan.after
        if after.role is None or self._iam.snapshot.has(ROLE.name, self.name):
            return self.read(aws)
        sections = set(map(section_of, written))
        names = [name for name in self._spec.profiles if not sections.isdisjoint(profile_view(name, None))]
        role, *profiles = aws.together(
            partial(read_written_role, aws, before.role or after.role, self._parts, written),
            *(partial(read.read_profile, aws, name) for name in names),
        )
        found = {**after.profiles, **before.profiles, **dict(zip(names, profiles, strict=True))}
        return self._with_profiles(aws, RoleState(role), found)

    def plan(self, current: RoleState) -> Plan[RoleState]:
        return plan_role(current, self._spec)

    def locate(self, state: RoleState) -> Address:
        return self.address._replace(account=account_of(state.role.arn)) if state.role else self.address

    def view(self, state: RoleState) -> View:
        spec = self._spec
        view = role_view(state.role)
        view.update(spec.tags.view(state.role.tags if state.role else {}))
        # One listing tells more than the task asks for. Leaving that out gives both ways of reading one view.
        if not spec.present:
            view["inline policy"] = dict.fromkeys(view["inline policy"], Unread("present"))
        elif spec.inline_policies is None:
            view.pop("inline policy", None)
        if spec.present and not spec.purge_profiles:
            view.pop("in instance profile", None)
        for name in spec.profiles:
            view.update(profile_view(name, state.profiles.get(name)))
        return view

    def report(self, aws: Aws, state: RoleState, changed: bool) -> Result:
        role, spec = state.role, self._spec
        if role is None:
            return {"iam_role": {}}
        if not role.arn:
            role = role._replace(
                arn=aws.identity.iam_arn(f"role{role.path}{role.name}"), role_id=UNKNOWN, create_date=UNKNOWN
            )
        report = role.report()
        if spec.inline_policies is not None:
            report["inline_policies"] = dict(role.inline or {})
        prefix = role.arn.partition(":role/")[0]
        profiles = [
            {
                "instance_profile_name": profile.name,
                "arn": profile.arn or f"{prefix}:instance-profile{profile.path}{profile.name}",
            }
            for profile in state.profiles.values()
        ]
        if spec.purge_profiles:
            report["instance_profiles"] = profiles
        for profile in profiles:
            if profile["instance_profile_name"].lower() == spec.name.lower():
                report["instance_profile"] = profile
        return {"iam_role": report}

    def effects(self, before: RoleState, after: RoleState) -> Iterable[Effect]:
        return role_effects(self.name, before, after)

    def manages(self, fact: Fact) -> bool:
        return not self._spec.present or self._spec.manages(fact)

    def managed_holdings(self) -> Mapping[str, Sequence[str]]:
        return self._spec.managed_holdings()

    def scope(self) -> Mapping[str, Any]:
        return {**self._spec.tags.as_scope(), "profiles": list(self._spec.profiles)}

    def parts(self) -> Iterable[Address]:
        return map(INSTANCE_PROFILE.address, self._spec.profiles)

    def check_references(self, aws: TaskAws, before: RoleState, after: RoleState) -> Iterable[str]:
        old, new = before.role or blank_role(self._spec), after.role
        if new is None:
            return ()
        references = self._iam.references
        references.require_aws_policies(aws, sorted({*new.attached, new.boundary} - {*old.attached, old.boundary}))
        trusted = [arn for arn in new_principals(old.trust, new.trust) if not self._iam.desired.makes(arn)]
        return references.missing_identities(aws, trusted)

    @property
    def _parts(self) -> Part:
        """The parts of the role that the plan depends on."""
        spec, parts = self._spec, Part.ATTACHED
        if not spec.present:
            return parts | Part.INLINE_NAMES | Part.PROFILES
        if spec.inline_policies is not None:
            parts |= Part.INLINE
        return parts | Part.PROFILES if spec.purge_profiles else parts

    def _read_role(self, aws: TaskAws, detail: Reply | None) -> Role | None:
        """Read the role. `detail` is what the account's listing has."""

        def fetch() -> Role | None:
            if detail is None:
                return read.read_role(aws, self.name, self._parts, self._inline_of_other_items(aws))
            return read.whole_role_from(detail) if detail else None

        role = current_role(aws, self.name, fetch)
        return role and with_current_parts(aws, role, self._parts)

    def _inline_of_other_items(self, aws: TaskAws) -> dict[str, Document]:
        """A loop that adds one policy at a time need not read again those that it has written and leaves alone."""
        own = self._spec.inline_policies
        if not own or self._spec.purge_inline_policies:
            return {}
        listed = set(map(str.lower, own))
        return {name: one for name, one in inline_left_in_span(aws, self.name).items() if name.lower() not in listed}

    def _with_profiles(self, aws: TaskAws, state: RoleState, found: Mapping[str, Profile | None]) -> RoleState:
        """Add the instance profiles that exist. One that another role is giving up counts as empty."""
        profiles, previous_holders = {}, []
        for name, profile in found.items():
            if profile is None:
                continue
            holder = profile.role
            if self._spec.present and holder and profile.holds_other_than(self.name):
                is_given_up = self._iam.desired.gives_up_profile(holder, name)
                if is_given_up:
                    previous_holders.append(holder)
                if is_given_up or _has_left(aws, holder, name):
                    profile = profile._replace(role=None)
            profiles[name] = profile
        return state._replace(profiles=profiles, takes_profiles_from=tuple(previous_holders))

    def _with_documents(self, aws: TaskAws, state: RoleState) -> RoleState:
        """Add the policy documents on which the order of the writes depends."""
        spec = self._spec
        role = state.role or blank_role(spec)
        wanted = wanted_role(role, state, spec) if spec.present else stripped(role)

        def informed(role: Role, lookups: Lookups) -> RoleState:
            return state._replace(role=state.role and role, lookups=lookups)

        def calls_for(role: Role, lookups: Lookups) -> Sequence[Call]:
            return plan_role(informed(role, lookups), spec).calls

        changes_trust = state.role is not None and not same(role.trust, wanted.trust)
        return informed(*with_documents(aws, self._iam, spec, (role, wanted), state.lookups, calls_for, changes_trust))

    def _with_trusted(self, aws: Aws, state: RoleState) -> RoleState:
        """Add the task's roles that this one is to trust, and whether it must be created before one of them."""
        spec, desired = self._spec, self._iam.desired
        if not spec.trust:
            return state
        if state.role and (len(desired.roles) == 1 or same(state.role.trust, spec.trust)):
            return state
        trusted = [name for account, name in desired.trusted_by(spec) if account == aws.identity.account]
        state = state._replace(trusted=tuple(trusted))
        if state.role or not trusted or self.address.name not in desired.circle_breakers(aws.identity.account):
            return state

        def is_missing(name: str) -> bool:
            return name == self.address.name or not aws.find("iam:GetRole", NO_SUCH_ENTITY, RoleName=name)

        return state._replace(precedes_trusted=any(map(is_missing, trusted)))


def _read_profile(aws: TaskAws, name: str, role_detail: Reply) -> Profile | None:
    """Read an instance profile, unless the account's listing has it among the role's details."""
    listed = {one.name.lower(): one for one in map(read.profile_from, role_detail.get("InstanceProfileList", ()))}
    return current_profile(aws, name, lambda: listed.get(name.lower()) or read.read_profile(aws, name))


def _has_left(aws: TaskAws, role: str, profile: str) -> bool:
    """Tell whether an earlier task has really taken a role out of an instance profile that IAM still shows it in."""
    return was_replaced(aws, ROLE, ROLE.address(role), (f"instance profile {profile.lower()}", "role"), role.lower())


_PARTS = {"managed policy": Part.ATTACHED, "inline policy": Part.INLINE, "in instance profile": Part.PROFILES}


def read_written_role(aws: Aws, known: Role, managed: Part, written: Collection[Place]) -> Role | None:
    """Return the role's `managed` parts, with IAM's values at the written places and the `known` ones elsewhere."""
    sections = set(map(section_of, written))
    parts = Part.NONE
    for section in sections & _PARTS.keys():
        parts |= _PARTS[section] & managed
    known = known._replace(
        inline=known.inline if Part.INLINE in managed else None,
        profiles=known.profiles if Part.PROFILES in managed else None,
    )
    untouched = {name: one for name, one in (known.inline or {}).items() if ("inline policy", name) not in written}
    read_written_parts = partial(read_parts, aws, known.name, parts, untouched)
    if sections.isdisjoint(ROLE_ITSELF):
        return known._replace(**read_written_parts())

    read_itself = partial(read_bare_role, aws, known.name)
    role, fields = aws.together(read_itself, read_written_parts) if parts else (read_itself(), {})
    held = {"attached": known.attached, "inline": known.inline, "profiles": known.profiles, **fields}
    return role._replace(**held) if role else None
