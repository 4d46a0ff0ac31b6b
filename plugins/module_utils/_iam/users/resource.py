"""An IAM user and an IAM group as resources."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from ..._account.conventions import NOT_VISIBLE_YET
from ..._account.roles.read import report_policies
from ..._account.users.credentials import CREDENTIAL_TYPES, read_credentials
from ..._account.users.current import current_user_or_group, user_or_group_effects
from ..._account.users.read import UserOrGroup, read_user_or_group, user_or_group_from
from ..._account.users.view import CREDENTIAL, user_or_group_view
from ..._aws.client import Aws
from ..._engine.context import TaskAws
from ..._engine.model.effect import Effect
from ..._engine.model.kinds import Address, ResourceKind
from ..._engine.model.plan import Call, Plan
from ..._engine.model.resource import Resource, Result, Watched
from ..._engine.model.view import Fact, View
from ..._kinds.iam import GROUP, USER
from ..._values.arns import account_of
from ..._values.inputs import Options
from ..._values.unknown import UNKNOWN
from ..desired import DesiredIam
from ..identity.plan import Lookups, stripped
from ..lookups import look_up_policies, with_documents
from ..reader import IamReader
from .plan import UserOrGroupState, blank, plan_user_or_group, wanted_user_or_group
from .spec import UserOrGroupSpec, parse_group, parse_user


class UserOrGroupResource(Resource[UserOrGroupState]):
    """What a user and a group have in common, which is nearly all."""

    lagging_reads = (NOT_VISIBLE_YET,)

    def __init__(self, spec: UserOrGroupSpec, iam: IamReader) -> None:
        self._spec, self._iam = spec, iam
        self.name, self.wait = spec.name, spec.wait
        self.named_by = {f"{self.kind.name.title()}Name": spec.name}

    def read(self, aws: TaskAws) -> UserOrGroupState:
        spec = self._spec
        # None if there is no listing of the account, and empty if that lacks this one.
        detail = self._iam.snapshot.answer(self.kind.name, spec.name)

        def fetch() -> UserOrGroup | None:
            if detail is None:
                return read_user_or_group(aws, self.kind, spec.name)
            return user_or_group_from(self.kind, detail) if detail else None

        held = current_user_or_group(aws, self.kind, spec.name, fetch)
        lookups = look_up_policies(aws, self._iam, held or blank(spec), spec)
        return self._completed(aws, UserOrGroupState(held, lookups))

    @abstractmethod
    def _completed(self, aws: TaskAws, state: UserOrGroupState) -> UserOrGroupState:
        """Add what the plan needs of the other end of each membership, and all else that only this kind has."""

    def plan(self, current: UserOrGroupState) -> Plan[UserOrGroupState]:
        return plan_user_or_group(current, self._spec)

    def locate(self, state: UserOrGroupState) -> Address:
        return self.address._replace(account=account_of(state.held.arn)) if state.held else self.address

    def view(self, state: UserOrGroupState) -> View:
        return user_or_group_view(self.kind, state.held)

    def effects(self, before: UserOrGroupState, after: UserOrGroupState) -> Iterable[Effect]:
        return user_or_group_effects(before.held, after.held)

    def manages(self, fact: Fact) -> bool:
        return not self._spec.present or self._spec.manages(fact)

    def managed_holdings(self) -> Mapping[str, Sequence[str]]:
        return self._spec.managed_holdings()

    def check_references(self, aws: TaskAws, before: UserOrGroupState, after: UserOrGroupState) -> Iterable[str]:
        old, new = ({*held.attached, held.boundary} if held else set() for held in (before.held, after.held))
        self._iam.references.require_aws_policies(aws, sorted(new - old))
        return ()

    def _with_unknown_partners(
        self, aws: TaskAws, state: UserOrGroupState, kind: ResourceKind, current: Iterable[str]
    ) -> UserOrGroupState:
        """Add the new partners that neither exist nor are made by this task."""
        known = set(map(str.lower, current))
        new = [name for name in self._spec.wanted_partners(()) if name.lower() not in known]
        outside = [name for name in new if not self._iam.desired.is_to_exist(kind, name)]
        missing = aws.for_each(partial(self._iam.references.is_missing, aws, kind), outside)
        return state._replace(unknown_partners=tuple(kind.title(name) for name in outside if missing[name]))

    def _with_documents(self, aws: TaskAws, state: UserOrGroupState) -> UserOrGroupState:
        """Add the policy documents on which the order of the writes depends. Nobody can use a new one's policies."""
        spec, held = self._spec, state.held
        if held is None:
            return state

        def calls_for(held: UserOrGroup, lookups: Lookups) -> Sequence[Call]:
            return self.plan(state._replace(held=held, lookups=lookups)).calls

        wanted = wanted_user_or_group(held, state, spec) if spec.present else stripped(held)
        held, lookups = with_documents(aws, self._iam, spec, (held, wanted), state.lookups, calls_for)
        return state._replace(held=held, lookups=lookups)

    def _described(self, aws: Aws, held: UserOrGroup) -> Result:
        """Return the keys of the result that a user and a group share."""
        noun = self.kind.name
        prefix = held.arn.partition(f":{noun}/")[0] or aws.identity.iam_arn("").removesuffix(":")
        return {
            f"{noun}_name": held.name,
            "path": held.path,
            "arn": f"{prefix}:{noun}{held.path}{held.name}",
            f"{noun}_id": held.unique_id or UNKNOWN,
            "create_date": held.create_date or UNKNOWN,
        }


class UserResource(UserOrGroupResource):
    """A user, with its policies and its groups."""

    kind = USER

    @classmethod
    def alone(cls, options: Options) -> UserResource:
        spec = parse_user(options)
        return cls(spec, IamReader(DesiredIam([spec])))

    def view(self, state: UserOrGroupState) -> View:
        return {**super().view(state), **self._spec.tags.view(state.held.tags if state.held else {})}

    def also_names(self) -> Iterable[Mapping[str, Any]]:
        return ({"GroupName": name} for name in self._spec.partners or ())

    def scope(self) -> Mapping[str, Any]:
        return self._spec.tags.as_scope()

    def report(self, aws: Aws, state: UserOrGroupState, changed: bool) -> Result:
        user = state.held
        if user is None:
            return {"user": {}}
        own = {"tags": dict(user.tags), "groups": list(user.groups)}
        return {"user": {**self._described(aws, user), **_policies_of(user), **own}}

    @classmethod
    def observing(cls, watched: Watched) -> UserResource:
        # Only a user that is to go has its credentials read.
        state = "absent" if watched.has(CREDENTIAL) else "present"
        return cls(parse_user(watched.options(name=watched.name, state=state)), watched.shared_reader)

    def _completed(self, aws: TaskAws, state: UserOrGroupState) -> UserOrGroupState:
        user = state.held
        if user and not self._spec.present:
            for kind in CREDENTIAL_TYPES:
                aws.need(f"iam:{kind.listing}", {})
            # One that a check has only predicted has none.
            state = state._replace(
                held=user._replace(credentials=read_credentials(aws, user.name) if user.unique_id else ())
            )
        return self._with_documents(aws, self._with_unknown_partners(aws, state, GROUP, user.groups if user else ()))


class GroupResource(UserOrGroupResource):
    """A group, with its policies and its members."""

    kind = GROUP

    @classmethod
    def alone(cls, options: Options) -> GroupResource:
        spec = parse_group(options)
        return cls(spec, IamReader(DesiredIam([spec])))

    def report(self, aws: Aws, state: UserOrGroupState, changed: bool) -> Result:
        group = state.held
        if group is None:
            return {"iam_group": {}}
        users = [{"user_name": name} for name in group.members]
        return {"iam_group": {"group": self._described(aws, group), "users": users, **_policies_of(group)}}

    @classmethod
    def observing(cls, watched: Watched) -> GroupResource:
        return cls(parse_group(watched.options(name=watched.name)), watched.shared_reader)

    def _completed(self, aws: TaskAws, state: UserOrGroupState) -> UserOrGroupState:
        members = state.held.members if state.held else ()
        if not self._spec.present:
            # It has no members left by the time that its policies go.
            return state._replace(lookups=Lookups(any_order_is_safe=True))
        state = state._replace(members_by_own_entry=self._iam.desired.members_of(self.name, members))
        return self._with_documents(aws, self._with_unknown_partners(aws, state, USER, members))


def _policies_of(held: UserOrGroup) -> Result:
    return {**report_policies(held.attached, held.boundary), "inline_policies": dict(held.inline)}
